import json
import re
import time
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from browsing import HOSTILE
from commands import comity

from comity.analytics.posts import PostOptions, prepare
from comity.review.moderation.erasing import erase

EXAMPLES = Path(__file__).parents[2] / "examples"
POSTS, FOLLOWS = EXAMPLES / "community.csv", EXAMPLES / "follows.csv"


@pytest.fixture
def run(tmp_path):
    def call(*words, status=0):
        code, _, errors = comity(*words, "-o", tmp_path / "out")
        assert code == status, errors
        return errors if status else tmp_path / "out"

    return call


def table(tmp_path, **columns):
    pl.DataFrame(columns).write_csv(path := tmp_path / "posts.csv")
    return path


def test_the_planted_bullies_are_found_and_blocking_beats_chance(run):
    out = run("analyse", POSTS, "--edges", FOLLOWS)
    users, posts = pl.read_csv(out / "users.csv"), pl.read_csv(POSTS)
    insults = posts.filter(pl.col("text").str.contains("idiot|loser|moron|clown"))
    planted = insults.filter(pl.len().over("author") > 1)["author"]
    assert set(users.filter(role="bully")["author"]) == set(planted)
    assert set(users.filter(role="aggressor")["author"]) <= set(insults["author"])
    assert users["posts"].sum() == posts.height
    assert (users["role"].is_null() == (users["posts"] < 5)).all()
    assert pl.read_csv(out / "bursts.csv")["hashtags"][0] == "#plotfees"
    assert not re.search(r"<script|(src|href)=\"[^#]", (out / "report.html").read_text("utf-8"))

    run("simulate", FOLLOWS, "--users", out / "users.csv", "-k", 3)
    outcomes = pl.read_csv(out / "outcomes.csv").partition_by("method", as_dict=True)
    assert (outcomes["simulation",]["reached"] < outcomes["random",]["reached"]).all()


@pytest.mark.parametrize("through", ["replies", "mentions", "handles"])
@pytest.mark.parametrize("labels", [(), ("--label-column", "bad")])
def test_a_plain_community_gets_the_roles_of_the_rules(run, tmp_path, through, labels):
    everyday = pl.read_csv(POSTS)["text"].unique(maintain_order=True)[:9]
    insults = {"bully": 2, "aggressor": 1, "normal": 0} | {f"normal{n}": 0 for n in range(20)}
    rows = [(name, text, False) for name in ("victim", *insults) for text in everyday]
    rows += [(name, "fuck you", True) for name in insults for _ in range(insults[name])]
    rows += [("few", "you idiot", True)] * 4 + [(None, "you idiot", True)]
    posts = pl.DataFrame(rows, ["author", "text", "bad"], orient="row").with_row_index("post_id", 1)
    if through == "replies":
        posts = posts.with_columns(parent_id=pl.when("bad").then(1))
    else:
        posts = posts.with_columns(text=pl.format("@victim {}", "text"))
    if through == "handles":
        posts = posts.with_columns(username="author", author=pl.format("id of {}", "author"))
    out = run("analyse", table(tmp_path, **posts.to_dict()), *labels)
    users = pl.read_csv(out / "users.csv").with_columns(pl.col("author").str.strip_prefix("id of "))
    expected = {
        (name, 9 + count, count, name.rstrip("0123456789")) for name, count in insults.items()
    }
    expected |= {("victim", 9, 0, "normal"), ("few", 4, 4, None)}
    assert set(users["author", "posts", "flagged", "role"].rows()) == expected
    assert users.filter("victim")["author"].to_list() == ["victim"]


def test_decisions_overrule_scores():
    scanned = {"text": ["a", "b", "c"], "flagged": [False, True, True], "abusive": [0.1, 0.9, 0.9]}
    table = pl.DataFrame(scanned | {"decided": [True, False, None]})
    frame = prepare(table, PostOptions(decisions="decided")).frame
    assert frame["flagged"].to_list() == frame["attack"].to_list() == [True, False, True]


def test_pseudonyms_cover_every_file(run, tmp_path):
    texts = [
        "@Marigold you idiot",
        "MARIGOLD and Ann Quill are losers #sackmarigold",
        "hi u/zebedee",
        "Jo and foxglove are idiots",
    ]
    path = table(
        tmp_path,
        text=[*texts, "mail zebedee.x@foxglove.com, idiot"] * 4,
        author=["Ann Quill", "thistle_9", "Marigold", "thistle_9", "Jo"] * 4,
        username=[None, None, "foxglove", None, None] * 4,
        community=["u_marigold", "garden"] * 10,
        post_id=[f"secret{n}" for n in range(20)],
        parent_id=[None] + ["secret0"] * 19,
        bad=[1, 1, 0, 1, 1] * 4,
    )
    (run("analyse", POSTS, "--edges", FOLLOWS) / "mine.csv").touch()
    out = run("analyse", path, "--label-column", "bad", "--pseudonymise")
    written = "".join(file.read_text("utf-8") for file in out.iterdir()).lower()
    assert not re.findall(
        r"marigold|quill|thistle|zebedee|foxglove|\bjo\b|secret|user\d\d", written
    )
    assert pl.read_csv(out / "users.csv").height == 4
    assert (out / "mine.csv").exists()


@pytest.mark.parametrize(
    "columns",
    [
        {"text": ["hello"]},
        {"text": ["", ""], "author": [None, None], "time": [None, None], "id": [1, 2]},
        {"text": ["you idiot @b"] * 6, "author": ["a"] * 6, "time": range(6)},
        {"text": [f"you idiot {HOSTILE}"] * 6, "author": [HOSTILE] * 6, "time": ["2024-01-01"] * 6},
        {"text": ["you idiot"] * 6, "thread_id": [1] * 6, "id": range(6), "parent_id": [0] * 6},
    ],
)
def test_thin_tables_get_a_report_that_lists_what_is_missing(run, tmp_path, columns):
    out = run("analyse", table(tmp_path, **columns))
    assert (
        json.loads((out / "report.json").read_bytes())["skipped"]["Regions"] == "the column region"
    )
    assert "<img" not in (out / "report.html").read_text("utf-8")
    assert {"author", "posts", "flagged", "role"} <= set(pl.read_csv(out / "users.csv").columns)


def test_a_graph_needs_no_posts(run, tmp_path):
    users = table(tmp_path, author=["user01", "user02"], label=["aggressive", "normal"])
    out = run("analyse", "--edges", FOLLOWS, "--users", users)
    assert pl.read_csv(out / "influential.csv")["author"].to_list() == ["user01"]


def test_the_scores_of_scan_are_kept():
    scanned = {"text": ["you idiot", "hello"], "flagged": ["false", "true"], "abusive": [0.1, 0.9]}
    assert prepare(pl.DataFrame(scanned)).frame["flagged"].to_list() == [False, True]


@pytest.mark.parametrize(
    ("text", "attack"),
    [
        ("you are an idiot", True),
        ("this is fucking awesome", False),
        ("> you are a stupid idiot\nPlease stop.", False),
        ("My boss is a stupid idiot. How are you?", False),
    ],
)
def test_swearing_quoting_and_talk_of_others_attack_nobody_present(text, attack):
    assert prepare(pl.DataFrame({"text": [text]})).frame["attack"].to_list() == [attack]


def test_mistakes_name_their_cure(run, tmp_path):
    path = table(tmp_path, text=["hi"], time=["01/02/2024"])
    assert "--day-first" in run("analyse", path, status=2)
    assert "--author-column" in run("analyse", path, "--author-column", "who", status=2)
    assert "source" in run("simulate", path, status=2)
    assert not (tmp_path / "out").exists()


def test_the_workbench_reports_on_its_items_until_one_is_erased(site, tmp_path):
    site.add(*({"text": f"@user02 you idiot {n}", "author": "user01"} for n in range(5)))
    site.add(*[{"text": "> Who?\n@user02 you moron", "author": "user03"}] * 5)
    (policy := tmp_path / "policy.toml").write_text('allow = ["moron"]')
    site.server.service.live.use_policy(policy)
    with closing(site.client("moderator")) as client:
        client.post("/community", data={"days": 7})
        deadline = time.monotonic() + 180
        while "data-job" in (page := client.get("/community").text) and time.monotonic() < deadline:
            time.sleep(0.5)
        assert "may be bullying someone: user01." in page
        assert "you idiot" in client.get("/community/report.html").text
        erase(site.store, author="user01")
        assert client.get("/community/report.html").status_code == 404
