import csv
import io
import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import rdflib
from commands import comity

from comity.corpus.induction import function_words
from comity.lexicon.dictionary import dictionary_of
from comity.lexicon.files import read_lexicon
from comity.lexicon.induction.gdex import example_at, gdex
from comity.lexicon.induction.induce import induce
from comity.lexicon.induction.lemmas import lemmas_of
from comity.lexicon.keyness import compare, measures, word_counts
from comity.lexicon.matcher import Matcher
from comity.lexicon.matching.scanning import Finder
from comity.types import Result, Span

EXAMPLES = Path(__file__).parents[2] / "examples"
TOPICS = "bus train match film song road shop school".split()
RUDE = [
    f"Only {word} would like this {topic}." for topic in TOPICS for word in ("idiots", "an 1diot")
]
CALM = [f"Only {word} would like this {topic}." for topic in TOPICS for word in ("fans", "an aunt")]


@pytest.fixture
def run(monkeypatch, tmp_path):
    def call(*arguments, status=0):
        code, out, err = comity("lexicon", *arguments)
        assert code == status, err
        return SimpleNamespace(out=out, err=err)

    monkeypatch.chdir(tmp_path)
    labels = ["bad"] * len(RUDE) + ["good"] * len(CALM)
    pl.DataFrame({"text": RUDE + CALM, "verdict": labels}).write_csv("posts.csv")
    return call


def measured(count, size, reference_count, reference_size):
    counts = pl.DataFrame({"count": [count], "reference_count": [reference_count]})
    return counts.select(**measures(size, reference_size)).row(0, named=True)


def test_the_worked_values_of_keyness():
    assert measured(35, 112_289_776, 263, 1_559_716_979)["simple_maths"] == pytest.approx(
        1.1224, abs=1e-4
    )
    assert measured(30, 1000, 10, 1000)["log_likelihood"] == pytest.approx(10.465, abs=1e-3)
    assert measured(10, 1000, 30, 1000)["log_likelihood"] == pytest.approx(-10.465, abs=1e-3)
    assert measured(3, 1000, 0, 1000)["log_likelihood"] == pytest.approx(4.159, abs=1e-3)


def test_keyness_counts_words_and_texts():
    def keyness(*sides):
        return compare(*map(word_counts, sides))

    frame = keyness(["Žaba, žaba i жаба! @someone", None, "zaba"], ["konj i konj"])
    assert frame.select("word", "written", "count", "texts", "reference_count").rows() == [
        ("zaba", "žaba", 4, 2, 0),
        ("i", "i", 1, 1, 1),
        ("konj", "konj", 0, 0, 2),
    ]
    assert keyness([], []).is_empty()


def test_gdex():
    assert gdex("The thief stole it from the shop.", "en") == pytest.approx(0.68)
    assert gdex("The thief stole some apples from the shop on Monday.", "en") == 1
    assert gdex("The thief stole 12 apples from the shop on Monday.", "en") == pytest.approx(0.95)
    assert gdex("The thief stole some apples from the shop on Monday", "en") == 0.5
    assert gdex("The thief stole some apples from @shop on a Monday.", "en") == 0.5


def test_an_example_is_the_sentence_around_its_word():
    example = example_at("Hello 😀!  You thief, go home. Bye", 14, 19)
    assert (example.text, example.form) == ("You thief, go home.", "thief")


def test_without_a_dictionary_common_endings_group_forms():
    stems = [f"word{letter}" for letter in "abcdefgh"]
    lemmas = lemmas_of(dict.fromkeys([*stems, *(f"{s}kal" for s in stems), "wordaton"], 1), None)
    assert (lemmas["wordakal"], lemmas["wordaton"]) == ("worda", "wordaton")


def test_serbian_forms_meet_under_their_lemmas():
    words = "budalo будале budalama pederčina pedercine pederčinu".split()
    texts = [f"vidi {word} tamo" for word in words] + ["vidi njega tamo"] * 6
    entries = induce(texts, [True] * 6 + [False] * 6, language="sr")
    assert [(each.lemma, {*each.forms}, each.irregular) for each in entries] == [
        ("budala", {"budalo", "budale", "budalama"}, ()),
        ("pederčina", {"pederčinu"}, ("pedercine",)),
    ]


def test_a_noun_is_not_filed_under_a_verb_that_the_corpus_hardly_uses():
    counts = {"साला": 90, "साले": 200, "साली": 60, "सालता": 1, "चोर": 40, "कुत्ता": 30, "कुत्ती": 9}
    counts |= {"कुत्ते": 80, "चोद": 50, "चोदने": 20, "चोदो": 2}
    lemmas = lemmas_of(counts, dictionary_of("hi"))
    assert [lemmas[word] for word in ("साला", "साले", "साली", "चोर", "कुत्ता", "चोद")] == [
        *("साला", "साला", "साली", "चोर", "कुत्ता", "चोदना")
    ]


def test_pronouns_are_left_out_and_words_that_are_harmless_alone_come_last():
    texts, abusive = ["तेरी बहन"] * 20 + ["हरामी"] * 9 + ["आज मौसम"] * 30, [True] * 29 + [False] * 30
    assert [each.lemma for each in induce(texts, abusive, language="hi")] == ["तेरी", "बहन", "हरामी"]
    entries = induce(
        texts,
        abusive,
        language="hi",
        function_words=function_words("hi"),
        judge=lambda words: np.array([0.9 if word == "हरामी" else 0.1 for word in words]),
    )
    assert [each.lemma for each in entries] == ["हरामी", "बहन"]


def test_the_command_ranks_by_the_model(run):
    rows = ["your sister,1"] * 20 + ["asshole,1"] * 9 + ["nice weather,0"] * 30
    Path("t.csv").write_text("\n".join(["text,label", *rows]))
    run("induce", "t.csv", "-o", "l.csv", "--language", "en")
    assert [each.lemma for each in read_lexicon("l.csv")] == ["asshole", "sister"]


def test_a_phrase_of_harmless_words():
    texts = ["please go away now"] * 12 + ["please go now", "away now please"] * 12
    assert [each.lemma for each in induce(texts, [True] * 12 + [False] * 24)] == ["go away"]


def test_a_reference_rules_out_ordinary_words():
    texts, abusive = ["bad government"] * 9 + ["nice day"] * 9, [True] * 9 + [False] * 9
    entries = induce(texts, abusive, reference=["the government"] * 9)
    assert [each.lemma for each in entries] == ["bad"]


def test_examples_quote_no_personal_data():
    texts = ["@jo_ann the idiot is at al@example.com or +1 415 555 2671"] * 9 + [
        "the day is at an end for us"
    ] * 9
    entries = induce(texts, [True] * 9 + [False] * 9)
    (example,) = next(each for each in entries if each.lemma == "idiot").senses[0].examples
    assert (example.text, example.form) == ("@USER the idiot is at [EMAIL] or [PHONE]", "idiot")


def test_from_labels(run):
    Path("news.txt").write_text("The idiot is a novel.\nIt is long and sad.\n")
    options = "--label-column", "verdict", "--positive", "bad", "--reference", "news.txt"
    assert "language to be en" in run("induce", "posts.csv", "-o", "l.ttl", *options).err
    (entry,) = read_lexicon("l.ttl")
    assert (entry.lemma, entry.forms, entry.irregular) == ("idiot", ("idiots",), ("1diot",))
    assert (entry.status, entry.probability, entry.severity) == ("proposed", 1, None)
    assert [(each.corpus, each.count, each.tokens) for each in entry.frequencies] == [
        ("abusive", 16, 104),
        ("other", 0, 104),
        ("reference", 1, 10),
    ]
    examples = entry.senses[0].examples
    assert [each.form for each in examples] == ["1diot"] * 3
    assert examples[0].score == round(gdex(examples[0].text, "en"), 3)


def test_from_annotated_spans(run):
    run("induce", EXAMPLES / "spans.csv", "-o", "l.xml")
    entries = {each.lemma: each for each in read_lexicon("l.xml")}
    assert list(entries) == ["idiot", "shit", "moron", "waste of space"]
    assert entries["idiot"].severity == 2.33
    assert [(s.kind, s.severity) for s in entries["shit"].senses] == [
        ("profanity", 1),
        ("derogatory", 4),
    ]
    assert entries["idiot"].frequencies[0].tokens == 59  # A post of two rows counts once.


@pytest.mark.parametrize(
    "spans",
    [
        *([[4, 10]], [[5, 8]], list(range(4, 10)), [{"start": 4, "end": 10, "lemma": None}]),
        '[{"start":4,"end":10,"lemma":null,"sure":true}]',
        "[{'start': 4, 'end': 10, 'lemma': None, 'severity': None}]",
    ],
)
def test_from_a_column_of_spans(run, spans):
    rows = [{"text": "you idiots", "spans": spans}, {"text": "you", "spans": []}]
    Path("spans.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run("induce", "spans.jsonl", "-o", "l.csv", "--language", "en")
    assert [(each.lemma, each.probability) for each in read_lexicon("l.csv")] == [("idiot", 1)]


@pytest.mark.parametrize(
    ("table", "output", "message"),
    [
        ("text,label\n", "l.csv", "both abusive and other"),
        ("text,label\na,1\nb,1\n", "l.csv", "both abusive and other"),
        ("text,label\n,1\n,0\n", "l.csv", "no word stands out"),
        ("text,label\na,x\nb,y\n", "l.csv", "--positive"),
        ("text,spans\na,nonsense\n", "l.csv", "row 1: 'nonsense' is no list of spans"),
        ("text,start,end\nabc,7,9\n", "l.csv", "not within its text"),
        ("text,form,severity\nabc,abc,9\n", "l.csv", "severity is 9"),
        ("text,form\nabc,abc\n", "t.csv", "would overwrite"),
        ("text,form\nabc,abc\n", "l.pdf", "cannot write a lexicon"),
        ("text,form\nabc,abc\n", "nowhere/l.ttl", "cannot write"),
    ],
)
def test_a_mistake_gives_one_line(run, table, output, message):
    Path("t.csv").write_text(table)
    errors = run("induce", "t.csv", "-o", output, "--language", "en", status=2).err
    assert message in errors and errors.count("\n") == 1
    assert sorted(path.name for path in Path().iterdir()) == ["posts.csv", "t.csv"]


def test_a_table_with_a_column_of_languages_and_no_rows(run):
    Path("t.csv").write_text("text,label,lang\n")
    assert "both abusive and other" in run("induce", "t.csv", "-o", "l.csv", status=2).err


def test_columns_that_only_look_like_spans(run):
    pl.read_csv("posts.csv").with_columns(form=pl.lit("feedback")).write_csv("forms.csv")
    arguments = "induce", "forms.csv", "-o", "l.csv", "--label-column", "verdict", "--clean", "good"
    assert "--no-spans" in run(*arguments, status=2).err
    run(*arguments, "--no-spans", "--language", "en")
    assert [each.lemma for each in read_lexicon("l.csv")] == ["idiot"]


def test_convert(run):
    run("convert", EXAMPLES / "lexicon.csv", "-o", "l.xml")
    run("convert", "l.xml", "-o", "l.ttl")
    run("convert", "l.ttl", "-o", "l.csv")
    assert read_lexicon("l.csv") == read_lexicon(EXAMPLES / "lexicon.csv")
    run("convert", "l.csv", "-o", "full.csv", "--inflect")
    assert "lopovima" in read_lexicon("full.csv")[-1].forms


def test_match_writes_each_match_beside_its_row(run):
    output = run("match", EXAMPLES / "lexicon.csv", EXAMPLES / "comments.csv").out
    rows = list(csv.DictReader(io.StringIO(output)))
    assert [
        (row["id"], row["row"], row["lemma"], row["form"], row["severity"]) for row in rows
    ] == [
        ("002", "2", "idiot", "idi0t", "2.0"),
        ("010", "10", "budala", "budalo", "2.0"),
    ]
    assert all(row["text"][int(row["start"]) : int(row["end"])] == row["form"] for row in rows)


def test_match_finds_the_language_of_a_word_list(run):
    Path("list.txt").write_text("idiot\n")
    run("match", "list.txt", "posts.csv", "--every-row", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet")["matches"].to_list() == [1] * 16 + [0] * 16


def test_match_gives_each_use_its_sense(run):
    Path("list.txt").write_text("trash\nidiot\n")
    texts = ["The trash is collected on Monday. You are a fucking idiot!", "Good morning"]
    Path("t.txt").write_text("\n".join(texts))
    arguments = "match", "list.txt", "t.txt", "--language", "en", "--senses"
    rows = pl.read_csv(io.StringIO(run(*arguments).out))
    assert rows["start", "sense"].rows() == [(4, "innocent"), (52, "abusive")]
    rows = pl.read_csv(io.StringIO(run(*arguments, "--every-row").out))
    assert rows["matches", "abusive_matches"].rows() == [(2, 1), (0, 0)]
    Path("t.txt").write_text(texts[1])
    assert run(*arguments).out.endswith(",sense,sense_score\n")


def test_a_sense_needs_both_the_sentence_and_the_word():
    def checked(text):
        score = 0.9 if "You" in text else 0.64 if text == "pig" else 0.04
        spans = [Span(4, 7, "rat", 0.9)] * text.startswith("You rat")
        return Result(text, score > 0.5, {"rude": score}, spans, "en", supported="el" not in text)

    model = SimpleNamespace(main_label="rude", check_many=lambda texts: map(checked, texts))
    texts = ["A pig eats. You pig, feed the rat.", "You rat!", "el pig"]
    found = Finder(Matcher(["pig", "rat"]), model).matches(texts)
    assert found["form", "sense", "sense_score"].rows() == [
        ("pig", "innocent", 0.16),
        ("pig", "abusive", 0.759),
        ("rat", "innocent", 0.19),
        ("rat", "abusive", 0.9),
        ("pig", None, None),
    ]


def test_match_with_nothing_found(run):
    output = run("match", EXAMPLES / "lexicon.csv", "posts.csv", "--min-severity", "4").out
    assert output == "text,verdict,row,start,end,form,way,lemma,severity,categories\n"


def test_the_manual_runs_as_written(run):
    page = (EXAMPLES.parent / "docs/how-to/lexicons.md").read_text("utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.S))
    shutil.copytree(EXAMPLES, "examples")
    for line in blocks["sh"].splitlines():
        run(*line.split()[2:])
    exec(blocks["python"], {})
    worst, *_ = rdflib.Graph().parse("lexicon.ttl").query(blocks["sparql"])
    assert str(worst.lemma) == "lopov"
