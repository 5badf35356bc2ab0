"""Measure `lexicon match --senses` against matching alone, and see what `induce` ranks first.

python -m benchmarks.senses CORPORA [--model FOLDER] [--posts N] [--tuning]
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.lexicon import labelled
from benchmarks.tables import show
from comity import Detector
from comity.corpus.induction import function_words, judge_of
from comity.evaluate.metrics import figures
from comity.lexicon.files import read_lexicon
from comity.lexicon.induction.induce import induce
from comity.lexicon.matcher import Matcher
from comity.lexicon.matching.scanning import Finder

HEAD = "Lexicon", "Counted", "Precision", "Recall", "F1"


def scores(truth, predicted):
    found = figures(truth, predicted)
    return [f"{each or 0:.3f}" for each in (found.precision, found.recall, found.f1)]


def spans(corpora, detector, part, size):
    """A match is truly abusive if it touches a span that the raters marked."""
    posts = pl.read_parquet(corpora / f"toxic-spans/{part}.parquet")
    posts = posts.sample(min(size, posts.height), seed=0)
    texts, marked, rows = posts["text"].to_list(), posts["spans"].to_list(), []
    flagged = detector.score(texts)["flagged"].to_numpy()
    for name, path in {"HurtLex": "hurtlex/hurtlex_EN.tsv", "LDNOOBW": "ldnoobw/en"}.items():
        matcher = Matcher(read_lexicon(corpora / "lexicons" / path, "en"))
        found = Finder(matcher, detector).matches(texts).unique(["row", "start", "end"])
        places = found["row", "start", "end"].rows()
        truth = [any(a < end and start < b for a, b in marked[row]) for row, start, end in places]
        ways = {
            f"All {found.height:,} matches": np.ones(found.height),
            "Those in flagged posts": flagged[found["row"]],
            "Those with the abusive sense": found["sense"].eq_missing("abusive"),
        }
        rows += [(name, way, *scores(truth, called)) for way, called in ways.items()]
    print(f"toxic-spans/{part}: matches in {len(texts):,} posts\n")
    show(HEAD, rows)


def sentences(corpora, detector, part, size):
    """The corpus has no spans, so a sentence is called abusive if it holds a match."""
    texts, abusive = (each[:size] for each in labelled(corpora, f"stop-sr/{part}"))
    everyday = (
        pl.read_parquet(corpora / "senticomments-sr/all.parquet")["text"].tail(size).to_list()
    )
    finder = Finder(Matcher(read_lexicon(corpora / "lexicons/hurtlex/hurtlex_SR.tsv")), detector)

    def called(texts):
        found, numbers = finder.matches(texts), np.arange(len(texts))
        return {
            "Any match": np.isin(numbers, found["row"]),
            "A match with the abusive sense": np.isin(
                numbers, found.filter(sense="abusive")["row"]
            ),
            "A `sense_score` of 0.1 or more": np.isin(
                numbers, found.filter(pl.col("sense_score") >= 0.1)["row"]
            ),
            "The model's verdict, with no lexicon": detector.score(texts)["flagged"].to_numpy(),
        }

    alarms = called(everyday)
    print(f"stop-sr/{part}: {len(texts):,} sentences, and {len(everyday):,} film comments\n")
    show(
        (*HEAD, "Film comments"),
        (
            ("HurtLex", way, *scores(abusive, own), f"{alarms[way].mean():.1%}")
            for way, own in called(texts).items()
        ),
    )


def hindi(corpora, model):
    posts = pl.read_parquet(corpora / "macd/train.parquet").filter(lang="hi").sample(8000, seed=0)
    options = {"function_words": function_words("hi"), "judge": judge_of(model), "examples": 0}
    entries = induce(posts["text"].to_list(), posts["label"] == 0, language="hi", **options)
    ranks = {entry.lemma: rank for rank, entry in enumerate(entries, 1)}
    print(f"The first of {len(ranks)} entries from 8,000 MACD Hindi rows:", *list(ranks)[:30])
    print({word: ranks.get(word) for word in ("साला", "सालना", "तेरा", "बहन", "हिंदू", "मुस्लिम")})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", default="general")
    parser.add_argument("--posts", type=int, default=600, help="the most from each corpus")
    parser.add_argument("--tuning", action="store_true", help="use no test split")
    given = parser.parse_args()
    detector = Detector(given.model)
    spans(given.corpora, detector, "val" if given.tuning else "test", given.posts)
    sentences(given.corpora, detector, "train" if given.tuning else "test", given.posts)
    hindi(given.corpora, given.model)
