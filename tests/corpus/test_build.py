import json
import random
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from comity.cli import FLAGS
from comity.cli.corpus import command
from comity.corpus.building.duplicates import forms_of, near_duplicates
from comity.corpus.scripts import read_scripts
from comity.errors import InputError
from comity.tables import read_table
from comity.text.normalise import normalise
from comity.wording import worded

WORDS = "river stone window paper garden cloud engine bottle yellow market winter bridge".split()


def sentences(count, seed=0):
    draw = random.Random(seed)
    return [" ".join(draw.sample(WORDS, 4)) + f" {draw.getrandbits(40):x}z" for _ in range(count)]


@worded(FLAGS)
def run(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def build(tmp_path):
    def built(columns, *options):
        source, target = tmp_path / "raw.jsonl", tmp_path / "corpus.csv"
        pl.DataFrame(columns).write_ndjson(source)
        report = json.loads(run("build", source, "-o", target, "--json", *options).stdout)
        assert report["read"] - sum(report["removed"].values()) == report["kept"]
        return read_table(target).frame, report

    return built


def test_each_step_reports_what_it_removed(build):
    long = "the council has dug up our street for the third time since the new year began"
    kept = [long, "😀", "rt is my initials", "Ti si lopov @ana", "write to a@example.com &amp; see"]
    texts = [
        *kept,
        *("RT @ana: hello", "shared", None, "  ", "[deleted]", "@ana @bo ...", "see http://a.io/b"),
        *("Ti si lopov @marko", "ТИ СИ ЛОПОВ!", long + " lol"),
    ]
    columns = {"text": texts, "is_retweet": [text == "shared" for text in texts]}
    corpus, report = build(columns, "--links", "drop")
    assert report["removed"] == {
        **{"reposts": 2, "empty": 3, "with links": 1, "only mentions, links or punctuation": 1},
        **{"exact duplicates": 1, "near duplicates": 2},
    }
    assert corpus["text"].to_list() == [*kept[:3], "Ti si lopov @USER", "write to [EMAIL] & see"]
    assert corpus["id"].is_unique().all()


@pytest.mark.parametrize("no", ["f", "N/A", "-1"])
def test_a_no_in_any_spelling_is_no_repost(build, no):
    assert build({"text": sentences(2), "is_retweet": [no, "t"]})[1]["removed"]["reposts"] == 1


def test_no_column_leaks_personal_data(build, tmp_path):
    names = tmp_path / "names.txt"
    names.write_text("Marko\nPetrović\n", encoding="utf-8")
    columns = {
        "tweet_id": [9001, 9002],
        "in_reply_to_status_id": [None, 9001],
        "user": [{"id": 7001, "name": "Jovana", "posts": n} for n in (1, 2)],
        "created_at": [1700000000, 1700000001],
        "email": ["jovana@example.com"] * 2,
        "bio": ["Marko's aunt, 064 123 4567"] * 2,
        "text": ["Марко Петровић je došao 01.02.2024.", "ništa nije rekao Petroviću 👍🏽"],
    }
    options = ["--names", names, "--key-file", tmp_path / "key", "--keep-column", "bio"]
    corpus, report = build(columns, *options, "--language", "sr")
    assert corpus["text"].to_list() == [
        "[NAME] je došao 01.02.2024.",
        "ništa nije rekao [NAME] 👍🏽",
    ]
    assert corpus["in_reply_to_status_id"].to_list() == ["", corpus["tweet_id"][0]]
    assert corpus["user"].n_unique() == 1 and corpus["created_at"][0] == "1700000000"
    written = corpus.drop("tweet_id", "in_reply_to_status_id", "user").write_csv()
    assert not any(secret in written for secret in ("ovana", "Marko", "4567"))
    assert corpus["tweet_id"].str.starts_with("p_").all() and "'email'" in report["notes"][0]
    assert corpus.equals(build(columns, *options, "--language", "sr")[0])


def test_replies_still_link_and_every_row_has_an_id_of_its_own(build):
    texts = sentences(2)
    corpus, _ = build({"id": ["ab", "cd"], "reply_to": ["t3_x", "t1_ab"], "text": texts})
    assert corpus["reply_to"][1] == corpus["id"][0] != "ab"
    assert build({"post_id": [7, 7], "text": texts})[0]["id"].is_unique().all()
    assert build({"id": [7, 7], "text": texts})[0]["item"].is_unique().all()


def test_a_language_or_script_is_kept_within_a_limit_on_mixing(build):
    texts = ["यह बहुत अच्छा है @someone", "यह बहुत अच्छा गाना है nice song", "this is very good", "😀"]
    corpus, report = build({"text": texts}, "--script", "Deva", "--max-mixing", "0.2")
    assert corpus["text"].to_list() == ["यह बहुत अच्छा है @USER"]
    assert (report["removed"]["in another script"], report["removed"]["too code-mixed"]) == (2, 1)
    assert build({"text": texts}, "--language", "en")[0]["text"][0] == "this is very good"
    columns = {"text": texts, "lang": ["HI_in", "hi", "hin", None]}
    assert build(columns, "--language", "hi", "--language-column", "lang")[0].height == 2
    assert read_scripts(pl.Series(["𝐛𝐨𝐥𝐝", "你好", "12"]))["script"].to_list() == [
        "Latin",
        "Han",
        None,
    ]


def test_authors_are_capped_but_unknown_ones_are_not(build):
    columns = {"text": sentences(30), "author": ["a"] * 15 + ["b"] * 3 + ["[deleted]", ""] * 6}
    corpus, _ = build(columns, "--per-author", "5")
    assert sorted(corpus["author"].value_counts()["count"]) == [3, 5, 12]


def test_the_cap_holds_across_files_that_name_their_columns_differently(tmp_path):
    texts, paths = sentences(8), [tmp_path / name for name in ("a.csv", "b.csv", "out.csv")]
    pl.DataFrame({"text": texts[:4], "author": "ana"}).write_csv(paths[0])
    pl.DataFrame({"body": texts[4:], "user": "ana"}).write_csv(paths[1])
    run("build", *paths[:2], "-o", paths[2], "--per-author", 3)
    assert pl.read_csv(paths[2]).height == 3


def test_each_row_records_how_it_was_chosen(build, tmp_path):
    seeds = tmp_path / "seeds.txt"
    seeds.write_text("scoundrel\n")
    texts = ["what a sc0undrel", "you are a fucking idiot", *sentences(200)]
    columns = {"text": texts, "author": ["a", "b", "a", "a", *map(str, range(198))]}
    wishes = ("5", "lexicon=9", "timeline=9", "score=1", "uncertain=2")
    corpus, report = build(columns, "--lexicon", seeds, *(f"--sample={wish}" for wish in wishes))
    assert report["chosen"] == {
        "random": 5,
        "lexicon": 1,
        "timeline": 2,
        "score": 1,
        "uncertain": 2,
    }
    assert corpus["chosen_by"][:4].to_list() == ["lexicon", "score", "timeline", "timeline"]
    assert corpus["chosen_for"][2] == "scoundrel" and float(corpus["chosen_for"][1]) > 0.9


def test_an_export_with_nothing_to_keep_gives_an_empty_corpus(build):
    assert build({"text": ["long " * 300_000]})[1]["removed"]["over 1 MB"] == 1
    options = ("--language", "en", "--script", "Latin", "--sample", "score=3", "--sample", "3")
    assert build({"text": ["RT @ana: hi"], "author": ["a"]}, *options)[0].is_empty()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sample", "best=3"], "METHOD=ROWS"),
        (["--sample", "lexicon=3"], "--lexicon"),
        (["--language", "xx"], "--script"),
        (["--script", "Klingon"], "no script"),
        (["--similarity", "0.2"], "0.7"),
        (["--author-column", "who"], "'who'"),
    ],
)
def test_mistakes_are_named(build, options, message):
    with pytest.raises(InputError, match=message):
        build({"text": ["hello there"]}, *options)


def test_near_duplicates_are_those_that_a_full_comparison_finds():
    texts = sentences(150)
    texts += [f"{text} {ending}" for text in texts[:75] for ending in ("ok", "but not today, no")]
    forms = [" " + " ".join(normalise([text.replace(",", "")]).of_text(0)) + " " for text in texts]
    runs = [{form[max(0, end - 4) : end] for end in range(2, len(form) + 1)} for form in forms]
    wanted = np.zeros(len(texts), bool)
    for one, other in combinations(range(len(texts)), 2):
        alike = len(runs[one] & runs[other]) / len(runs[one] | runs[other]) >= 0.8
        wanted[other] |= alike and not wanted[one]
    batches = [forms_of(normalise(part)) for part in (texts[:100], texts[100:])]
    found = near_duplicates(batches, np.zeros(len(texts), bool), 0.8)
    assert wanted.sum() >= 75 and (found == wanted).all()


@pytest.fixture
def labelled(tmp_path):
    path, texts = tmp_path / "labelled.csv", sentences(240)
    columns = {
        "text": [f"{text} idiot #Angry" if n % 3 == 0 else text for n, text in enumerate(texts)],
        "label": ["abusive", "not abusive", "not abusive"] * 80,
        "author": [f"writer{n % 40}" for n in range(240)],
        "time": [f"2024-01-{n // 10 + 1:02}" for n in range(240)],
    }
    frame = pl.DataFrame(columns)
    pl.concat([frame, frame[:20].with_columns(time=pl.lit("2024-02-01"))]).write_csv(path)
    return path


@pytest.mark.parametrize("by", ["random", "chronological", "unbalanced", "author"])
def test_no_text_is_in_two_parts(labelled, tmp_path, by):
    run("split", labelled, "-o", tmp_path / "parts", "--by", by)
    train, val, test = (pl.read_csv(tmp_path / f"parts/{n}.csv") for n in ("train", "val", "test"))
    for one, other in combinations((train, val, test), 2):
        assert not set(one["text"]) & set(other["text"])
        assert by != "author" or not set(one["author"]) & set(other["author"])
        assert by != "chronological" or one["time"].max() < other["time"].min()
    share = (test["label"] == "abusive").mean()
    assert by == "author" or share == pytest.approx(
        1 / 6 if by == "unbalanced" else 1 / 3, abs=0.05
    )


def test_copies_that_differ_in_handles_and_punctuation_stay_together(tmp_path):
    texts = [form.format(text) for text in sentences(40) for form in ("{}", "@USER {}!!")]
    pl.DataFrame({"text": texts, "n": np.arange(80) // 2}).write_csv(tmp_path / "all.csv")
    run("split", tmp_path / "all.csv", "-o", tmp_path)
    assert read_table(tmp_path / "test.csv").frame["n"].value_counts()["count"].to_list() == [2] * 4


def test_a_split_never_overwrites_its_input(labelled):
    source = labelled.rename(labelled.with_name("test.csv"))
    with pytest.raises(InputError, match="overwrite"):
        run("split", source, "-o", source.parent)
    assert not source.with_name("train.csv").exists()
