"""Which column of a table plays which role. Every command looks its columns up here."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from comity.tables.columns import TEXT_COLUMNS, find_column
from comity.wording import setting


@dataclass(frozen=True)
class Role:
    """`usual` has the names that exports give the column, the likeliest first.

    A user names another with the setting `NAME_column`.
    """

    name: str
    usual: tuple[str, ...]

    @property
    def option(self) -> str:
        return setting(f"{self.name}_column")

    def among(self, columns: Iterable[str]) -> list[str]:
        return among(columns, self.usual)

    def find(self, columns: Iterable[str], wanted: str | None = None) -> str | None:
        """The column called `wanted`, which must exist, or else any with a usual name."""
        if wanted is None:
            return first_of(columns, self.usual)
        return find_column(columns, wanted, self.usual, self.option)

    def require(self, columns: Iterable[str], wanted: str | None = None) -> str:
        columns = list(columns)
        return self.find(columns, wanted) or find_column(columns, None, self.usual, self.option)


def _role(name: str, usual: str) -> Role:
    return Role(name, tuple(usual.split()))


TEXT = Role("text", TEXT_COLUMNS)
AUTHOR = _role(
    "author",
    "author author_id user_id user username screen_name author_name sender sender_id handle "
    "account account_id commenter from nickname player "
    "author_username author_handle author_login author_display_name user_screen_name "
    "user_username user_login sender_name from_id from_username from_name commenter_name",
)
TIME = _role(
    "time",
    "time created_at timestamp created_utc datetime date created posted_at published_at sent_at "
    "ts published create_time created_time",
)
LANGUAGE = _role("language", "language lang language_code lang_code locale")
ID = _role("id", "comment_id post_id message_id tweet_id id item_id")
PARENT = _role(
    "parent",
    "parent_id parent reply_to reply_to_id in_reply_to in_reply_to_id in_reply_to_status_id "
    "parent_comment_id",
)
PARENT_TEXT = _role("parent_text", "parent_text")
URL = _role("url", "permalink comment_url post_url message_url url")
THREAD = _role("thread", "thread_id thread conversation_id conversation link_id topic_id story_id")
REPOST_OF = _role(
    "repost",
    "repost_of retweet_of retweeted_id retweeted_status_id reblog_of reblog_of_id",
)
IS_REPOST = Role(
    "repost",
    (
        *"is_retweet is_repost is_reblog retweeted_status retweet_id reblog reblog_id".split(),
        *REPOST_OF.usual,
    ),
)
RECIPIENT = _role("recipient", "recipient receiver to recipient_id")
MATCH = _role("match", "match_id game_id session_id match stream_id")
COMMUNITY = _role("community", "community subreddit forum channel board room group server")
REGION = _role("region", "region country state location")
ANONYMOUS = _role("anonymous", "anonymous is_anonymous anon")
HANDLE = _role(
    "handle", "handle username screen_name author_username author_name nickname user_screen_name"
)
GROUP = _role("group", "")  # Only ever the column that a user names.
DISPLAY_NAME = _role("display_name", "display_name full_name real_name")

CLASS = _role("label", "label labels class category target gold annotation tags")
VERDICT = _role("label", "abusive is_abusive toxic is_toxic offensive is_offensive")
LABEL = Role("label", CLASS.usual + VERDICT.usual)
DECISION = _role("label", "decision verdict")
# What is annotated or rated. A table that Comity wrote has `item` beside the platform's ids.
ITEM = _role("item", "item item_id id post_id tweet_id comment_id message_id id_str")
ANNOTATOR = Role(
    "annotator",
    tuple(
        f"{person}{ending}"
        for person in ("annotator", "rater", "coder", "worker", "judge", "labeller", "labeler")
        for ending in ("", "_id", "_name")
    ),
)


def locate(
    columns: Sequence[str],
    roles: Sequence[Role],
    named: Mapping[Role, str],
    option: Callable[[Role], str] = lambda role: role.option,
) -> dict[Role, str]:
    """The column of each role that the table has. Only `named` gives a column two roles."""
    found = {role: find_column(columns, name, (), option(role)) for role, name in named.items()}

    def free() -> list[str]:
        return [column for column in columns if column not in found.values()]

    for role in roles:
        if role not in found and (name := role.find(free())):
            found[role] = name
    # Where comments have ids of their own, post_id is the post that they stand under.
    if ID not in named and (post := first_of(free(), ["post_id"])):
        found.setdefault(THREAD, post)
    return found


def among(columns: Iterable[str], usual: Sequence[str]) -> list[str]:
    """The columns that have one of the usual names, in the order of those."""
    keys = {column: _key(column) for column in columns}
    return [column for name in map(_key, usual) for column in keys if keys[column] == name]


def first_of(columns: Iterable[str], usual: Sequence[str]) -> str | None:
    found = among(columns, usual)
    spelt_so = (name for name in found if name in usual and _key(name) == _key(found[0]))
    return next(spelt_so, found[0]) if found else None


def is_id(column: str) -> bool:
    if among([column], ("parent", "reply_to", "in_reply_to")):
        return True
    if re.match(r"(?i)(label|class|category|lang(uage)?)[\W_]?id$", column):
        return False
    return bool(re.search(r"(?i:(^|[\W_])id([\W_]str)?)$|[a-z]I[dD]$", column.strip()))


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())
