import io
import json
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
from commands import comity
from hypothesis import given, settings
from hypothesis import strategies as st

from comity.data import roles
from comity.data.ids import accounts, identifiers
from comity.errors import InputError
from comity.tables import read_table
from comity.tables.formats import zstd
from comity.tables.readers import documents
from comity.tables.times import parse_times
from comity.text import decoding

ISO, EPOCH = "2024-03-14T13:01:00Z", 1710421260
MOMENT = datetime(2024, 3, 14, 13, 1, tzinfo=UTC)
CALM, RUDE = "The map is up", "You are a pathetic idiot"
POSTS = [("11", "ines", CALM, None), ("12", "rudy", RUDE, "11")]


def each(make):
    return [make(*post) for post in POSTS]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return buffer.getvalue()


def long_window(text):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(text.encode()) + packer.flush()


def youtube(name, text, **more):
    return {"snippet": {"authorDisplayName": name, "textOriginal": text, "publishedAt": ISO} | more}


def thing(id, name, text, parent, replies=""):
    data = {"id": id, "author": name, "body": text, "created_utc": EPOCH, "parent_id": parent}
    return {"kind": "t1", "data": data | {"replies": replies}}


def listing(*children):
    return {"kind": "Listing", "data": {"children": children}}


# ruff: noqa: E501
# fmt: off
DISCORD = {"guild": {"name": "Walkers"}, "messages": each(lambda id, name, text, parent: {
    "id": id, "type": "Default", "timestamp": ISO, "content": text, "embeds": [{"text": "x"}],
    "author": {"id": "4" + id, "name": name, "discriminator": "0000"},
    **({"reference": {"messageId": parent}} if parent else {})})}
TELEGRAM = {"name": "Walkers", "id": 5, "messages": [
    {"id": 1, "type": "service", "date": "2024-03-14T14:00:00", "actor": "ines", "text": ""},
    *each(lambda id, name, text, parent: {
        "id": int(id), "type": "message", "date": "2024-03-14T14:01:00",
        "date_unixtime": str(EPOCH), "from": name, "from_id": "user" + id,
        "text": [text[:4], {"type": "bold", "text": text[4:]}], "text_entities": [{"text": text}],
        **({"reply_to_message_id": int(parent)} if parent else {})})]}
SLACK = {
    "users.json": each(lambda id, name, *_: {"id": "U" + id, "name": name}),
    "general/2024-03-14.json": [
        {"user": "U11", "subtype": "channel_join", "text": "joined", "ts": "1710421200.000100"},
        *each(lambda id, name, text, parent: {
            "user": "U" + id, "text": text, "ts": f"{EPOCH}.0000{id}",
            "thread_ts": f"{EPOCH}.000011"})]}
REDDIT = lines(each(lambda id, name, text, parent: {
    "id": id, "author": name, "body": text, "created_utc": EPOCH, "parent_id": parent}))
TWEETS = "window.YTD.tweets.part0 = " + json.dumps(each(lambda id, name, text, parent: {"tweet": {
    "id_str": id, "full_text": text, "created_at": ISO, "in_reply_to_status_id_str": parent}}))
ANDROID = (f'14/03/2024, 13:00 - ines created group "A: b"\n14/03/2024, 13:01 - ines: {CALM}\n'
           f"14/03/2024, 13:01 - rudy: {RUDE}\n14/03/2024, 13:02 - ines: <Media omitted>\n")
WXR = ('<rss xmlns:wp="http://wordpress.org/export/1.2/"><channel><item><wp:post_id>3</wp:post_id>'
    + "".join(each(lambda id, name, text, parent:
        f"<wp:comment><wp:comment_id>{id}</wp:comment_id><wp:comment_author>{name}"
        f"</wp:comment_author><wp:comment_date_gmt>{ISO}</wp:comment_date_gmt><wp:comment_content>"
        f"<![CDATA[{text}]]></wp:comment_content><wp:comment_parent>{parent or 0}"
        "</wp:comment_parent></wp:comment>")) + "</item></channel></rss>")
THREADED = {
    "discord.json": DISCORD,
    "telegram.json": TELEGRAM,
    "telegram-account.json": {"about": "x", "chats": {"list": [TELEGRAM, {"id": 6, "messages": []}]}},
    "slack.zip": zipped({"export/" + name: content for name, content in SLACK.items()}),
    "reddit": REDDIT,
    "RC_2024-03.zst": long_window(REDDIT),
    "reddit-api.json": [listing(thing(*POSTS[0], listing(thing(*POSTS[1]), {"kind": "more"})))],
    "mastodon.json": each(lambda id, name, text, parent: {
        "id": id, "created_at": ISO, "in_reply_to_id": parent, "content": text, "spoiler_text": "",
        "reblog": None, "account": {"id": "8" + id, "acct": name}}),
    "outbox.json": {"orderedItems": each(lambda id, name, text, parent: {
        "id": id + "/activity", "published": ISO,
        "object": {"id": id, "attributedTo": name, "content": text, "inReplyTo": parent}})},
    "x.jsonl": lines([{"data": each(lambda id, name, text, parent: {
        "id": id, "author_id": "3" + id, "text": text, "created_at": ISO,
        "referenced_tweets": [{"type": "replied_to", "id": parent}]}),
        "includes": {"tweets": [{"text": "quoted"}],
                     "users": each(lambda id, name, *_: {"id": "3" + id, "username": name})}}]),
    "twitter.jsonl": lines(each(lambda id, name, text, parent: {
        "id": int(id), "id_str": id, "text": "cut", "extended_tweet": {"full_text": text},
        "created_at": ISO, "in_reply_to_status_id_str": parent,
        "user": {"id": 7, "screen_name": name}})),
    "youtube.json": lines(each(lambda id, name, text, parent: {
        "cid": f"{parent}.{id}" if parent else id, "text": text, "time": "2 days ago",
        "author": "@" + name, "channel": "UC" + id, "time_parsed": EPOCH})),
    "youtube-api.json": {"items": [{
        "id": "11", "snippet": {"topLevelComment": youtube("ines", CALM)},
        "replies": {"comments": [{"id": "12", **youtube("rudy", RUDE, parentId="11")}]}}]},
    "yt-dlp.json": {"id": "v", "title": "A walk", "formats": [{"url": "x"}], "comments": each(
        lambda id, name, text, parent: {"id": id, "parent": parent or "root", "text": text,
        "author": name, "author_id": "UC", "author_is_uploader": False, "timestamp": EPOCH})},
    "wordpress.csv": "comment_ID,comment_author,comment_date_gmt,comment_content,comment_type,"
        "comment_parent,user_id\n" + "".join(each(
        lambda id, name, text, parent: f"{id},{name},{ISO},{text},comment,{parent or 0},0\n")),
    "wordpress.json": each(lambda id, name, text, parent: {
        "id": int(id), "post": 3, "parent": int(parent or 0), "author": 0, "author_name": name,
        "date_gmt": ISO, "content": {"rendered": text}}),
    "wordpress.xml": WXR,
    "forum.json": {"message": "ok", "data": [{"topic": "Maps", "entries": [{
        "id": 11, "user": {"name": "ines"}, "body": CALM, "date": ISO,
        "replies": [{"id": 12, "user": {"name": "rudy"}, "body": RUDE, "date": ISO}]}]}]},
}
FLAT = {
    "android.txt": ANDROID,
    "iphone.zip": zipped({"a.jpg": "", "_chat.txt": "".join(each(
        lambda id, name, text, _: f"\u200e[3/14/24, 1:01:00\u202fPM] ~\u202f{name}: {text}\r\n"))}),
    "twitch.json": {"video": {"title": "x"}, "comments": each(lambda id, name, text, _: {
        "_id": id, "created_at": ISO, "commenter": {"_id": "9", "name": name},
        "message": {"body": text, "fragments": [{"text": text}]}})},
    "submissions.ndjson": lines([
        {"author": "ines", "created_utc": EPOCH, "title": CALM, "selftext": ""},
        {"author": "rudy", "created_utc": EPOCH, "title": "", "selftext": RUDE}]),
    "instagram.json": {"title": "x", "messages": each(lambda id, name, text, _: {
        "sender_name": name, "timestamp_ms": EPOCH * 1000, "content": text})},
}
TEXTS_ONLY = {
    "tweets.js": TWEETS,
    "twitter.zip": zipped({"data/tweets.js": TWEETS, "data/like.js": "x", "a.txt": "", "b.txt": ""}),
    "doccano.jsonl": lines({"id": 1, "data": text, "label": ["x"]} for text in (CALM, RUDE)),
    "strings.json": [CALM, RUDE],
    "nested.jsonl": lines({"event": {"text": text}} for text in (CALM, RUDE)),
}
# fmt: on
EXPORTS = THREADED | FLAT | TEXTS_ONLY


def as_bytes(content):
    content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    return content.encode() if isinstance(content, str) else content


@pytest.fixture
def save(tmp_path):
    def save(name, content=None):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(EXPORTS[name] if content is None else content))
        return path

    return save


def check(table, name):
    cells = table.frame.to_dict()
    assert cells[table.text_column].to_list() == [CALM, RUDE]
    found = roles.locate(list(cells), [roles.ID, roles.AUTHOR, roles.TIME, roles.PARENT], {})
    if name not in TEXTS_ONLY:
        assert accounts(cells[found[roles.AUTHOR]]).to_list() == ["ines", "rudy"]
        times = parse_times(cells[found[roles.TIME]]).values
        assert times.dt.truncate("1s").to_list() == [MOMENT] * 2
    if name in THREADED:
        first = identifiers(cells[found[roles.ID]])[0]
        assert identifiers(cells[found[roles.PARENT]]).to_list() == [None, first]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_with_no_option(save, name):
    check(read_table(save(name)), name)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("name", EXPORTS)
def test_a_scanned_export_still_has_its_authors_times_and_replies(save, tmp_path, name, suffix):
    output = tmp_path / f"out{suffix}"
    assert comity("scan", save(name), "-o", output, "--effort", "fast")[0] == 0
    check(table := read_table(output), name)
    assert table.frame["flagged"].cast(pl.String).to_list() == ["false", "true"]


@pytest.mark.parametrize("name", ["discord.json", "telegram-account.json", "forum.json"])
def test_a_large_document_is_read_in_parts_to_the_same_rows(save, monkeypatch, name):
    document = json.loads(as_bytes(EXPORTS[name]))
    array = (
        document.get("messages") or document.get("data") or document["chats"]["list"][0]["messages"]
    )
    array *= 40
    whole = read_table(path := save(name, json.dumps(document))).frame
    monkeypatch.setattr(documents, "AHEAD", 600)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 50)
    assert whole.height == 80
    assert read_table(path).frame.equals(whole)


def test_slacks_folder_is_analysed_and_imported(save, tmp_path):
    for name, content in SLACK.items():
        save(f"exports/slack/{name}", content)
    save("exports/metadata.json", {"version": 1})
    check(read_table(folder := tmp_path / "exports/slack"), "slack.zip")
    assert "Scanned 2 rows" in comity("scan", folder.parent)[2]
    assert comity("analyse", folder, "-o", tmp_path / "out")[0] == 0
    assert "rudy,ines" in (tmp_path / "out/attacks.csv").read_text()
    status, *said = comity("review", "import", folder, "--data", tmp_path / "store")
    assert (status, "Stored 2 items" in "".join(said)) == (0, True)


def test_a_folder_with_a_dot_in_its_name_is_split(save, tmp_path):
    for name, content in SLACK.items():
        save(f"slack.2024/{name}", content)
    options = ("--shares", "1:0:1", "-o", tmp_path / "parts")
    assert comity("corpus", "split", tmp_path / "slack.2024", *options)[0] == 0
    assert read_table(tmp_path / "parts/test.csv").frame.height == 1


def test_a_corpus_of_an_export_names_nobody(save, tmp_path):
    output = tmp_path / "corpus.csv"
    assert comity("corpus", "build", save("discord.json"), "-o", output)[0] == 0
    assert RUDE in (written := output.read_text())
    assert "rudy" not in written and "412" not in written
    status = {"content": '<a href="https://example.org/@ines">@<span>ines</span></a> ' + RUDE}
    assert comity("corpus", "build", save("a.json", [status]), "-o", output)[0] == 0
    assert RUDE in (written := output.read_text()) and "ines" not in written


def test_dotted_and_several_columns(save):
    path = save("a.json", {"found": [{"head": "a", "more": {"words": "b"}}]})
    assert read_table(path, text_column="more.words").frame.rows() == [("a", "b")]
    table = read_table(path, text_column="head,more.words")
    assert table.frame[table.text_column].to_list() == ["a\n\nb"]
    path = save("a.csv", f"title,body\n{RUDE},{CALM}\n")
    _, rows, said = comity("scan", path, "--text-column", "title", "--text-column", "body")
    assert rows.startswith("title,body,flagged,") and f"{CALM},true" in rows
    assert "from 'title', 'body'" in said


def test_a_chat_loses_nobodys_words(save):
    said = ['Bo "the map": a', "Bo:\xa0b", "Bo: \u200eyou idiot left", "Bo: c\n\nd: e"]
    chat = "".join(f"14.03.24, 13:01 - {line}\n" for line in ["Bo left", *said])
    frame = read_table(save("chat.txt", chat)).frame
    assert frame["text"].to_list() == ["a", "b", "\u200eyou idiot left", "c\n\nd: e"]
    assert frame["author"].to_list() == ['Bo "the map"', "Bo", "Bo", "Bo"]


def test_a_platform_is_known_under_other_spellings_of_its_header(save):
    header, _, rows = EXPORTS["wordpress.csv"].partition("\n")
    path = save("a.csv", f"{header.replace('_', ' ').title()}\n{rows}")
    check(read_table(path), "wordpress.csv")


def test_replies_that_are_not_read_are_noted(save):
    rows = [{"text": "a", "replies": [{"text": "b"}]}]
    assert "did not read the replies" in read_table(save("a.jsonl", lines(rows))).notes[0]
    assert read_table(save("a.json", rows)).frame["text"].to_list() == ["a", "b"]


def test_a_profile_in_a_cell_is_not_the_author():
    cells = ['{"screen_name": "ana", "bio": "x"}', "{'id': 7, 'name': 'Bo'}", "{cy}"]
    assert accounts(pl.Series(cells)).to_list() == ["ana", "7", "{cy}"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[{"text": "a"},\n{"text": "b"', "ends too soon"),
        ("a.json", '[{"text": "a"},\n{"text" "b"}]', "line 2 is not valid JSON"),
        ("a.json", '[{"text": "a"}] x', "not valid JSON"),
        ("a.json", "[" * 5000, "200 levels"),
        ("a.json", "[]", "no messages"),
        ("a.json", '{"version": 1}', "`text_column`"),
        ("a.jsonl", '{"text": "a", "x": ' + "[" * 900 + "]" * 900 + "}", "200 levels"),
        ("a.jsonl", lines({"text": "a", f"k{n}": 1} for n in range(6000)), "different keys"),
        ("a.zip", "text", "not a readable zip"),
        ("a.zip", zipped({"a.csv": "text\na", "b.csv": "text\nb"}), "unpack it"),
        ("a.xml", "<a>text</a>", "no WordPress comments"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(save, name, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(name, content))


KEYS = st.sampled_from(
    "text id data messages replies comments children from_id type ts user author author_id users "
    "includes referenced_tweets title selftext sender_name timestamp_ms content a.b * \ud83d".split()
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "a", "\ud83d"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=15,
)


def is_read_or_refused(path):
    try:
        table = read_table(path)
    except InputError as error:
        return "\n" not in str(error)
    return table.frame[table.text_column].dtype == pl.String


@settings(deadline=None, derandomize=True)
@given(st.lists(VALUES, min_size=1, max_size=3), st.booleans())
def test_any_json_is_read_or_refused(tmp_path_factory, values, as_lines):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(lines(values) if as_lines else json.dumps(values))
    assert is_read_or_refused(path)


@settings(deadline=None, derandomize=True)
@given(
    st.sampled_from(sorted(EXPORTS)), st.integers(0, 2000), st.integers(0, 9), st.binary(max_size=3)
)
def test_a_damaged_export_is_read_or_refused(tmp_path_factory, name, at, cut, put):
    content = as_bytes(EXPORTS[name])
    at %= len(content)
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(
        content[:at] + put + content[at + cut :]
    )
    assert is_read_or_refused(path)
