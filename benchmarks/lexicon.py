"""Induce a Serbian lexicon, check its Turtle, and measure the matcher's errors and speed.

python -m benchmarks.lexicon CORPORA [serbian] [innocent] [speed]
"""

import random
import re
import sys
import tempfile
import time
from collections import Counter
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pyshacl
import rdflib

from benchmarks.tables import show
from benchmarks.texts import texts_of
from comity.corpus.induction import function_words, judge_of
from comity.lexicon.entries import Entry
from comity.lexicon.files import read_lexicon, write_lexicon
from comity.lexicon.induction.induce import induce
from comity.lexicon.keyness import word_counts
from comity.lexicon.matcher import WAYS, Matcher
from comity.text.disguise import DISGUISES

QUERY = """
SELECT ?lemma ?count WHERE {
    ?entry ontolex:canonicalForm/ontolex:writtenRep ?lemma ; frac:frequency ?frequency .
    ?frequency rdf:value ?count ; frac:observedIn/dct:title "abusive" .
}"""


def labelled(corpora, name):
    """A post is abusive if any of its codes is not 0."""
    frame = pl.read_parquet(corpora / f"{name}.parquet")
    return frame["text"].to_list(), frame["category"].str.contains("[1-9U]").to_numpy()


def serbian(corpora):
    comments, training = (
        texts_of(corpora, "senticomments-sr/all").to_list(),
        labelled(corpora, "stop-sr/train"),
    )
    reference, everyday = comments[: len(comments) // 2], comments[len(comments) // 2 :]
    options = {
        "language": "sr",
        "function_words": function_words("sr"),
        "judge": judge_of("general"),
    }
    entries = induce(*training, reference=reference, **options)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("csv", "xml", "ttl"):
            write_lexicon(entries, path := Path(folder, f"sr.{suffix}"))
            assert read_lexicon(path) == entries, suffix
        graph = rdflib.Graph().parse(path)
    shapes = files("comity.lexicon").joinpath("shapes.ttl").read_text()
    conforms = pyshacl.validate(graph, shacl_graph=rdflib.Graph().parse(data=shapes))[0]
    quoted = [(each, e) for e in entries for sense in e.senses for each in sense.examples]
    found = Matcher(entries).find([each.text for each, _ in quoted])
    places = {(row, entries[entry].id, a, b) for row, entry, a, b, _ in zip(*found, strict=True)}
    true = sum((row, e.id, x.start, x.end) in places for row, (x, e) in enumerate(quoted))
    figures = len(entries), len(graph), str(conforms), len(graph.query(QUERY))
    show(
        ("Entries", "Triples", "Passes SHACL", "Rows from SPARQL", "Examples with true offsets"),
        [(*figures, f"{true} of {len(quoted)}")],
    )

    hurtlex = read_lexicon(corpora / "lexicons/hurtlex/hurtlex_SR.tsv")
    matchers = {
        "Induced": Matcher(entries),
        "Induced without a reference": Matcher(induce(*training, **options)),
        "Induced, listed forms only": Matcher(entries, inflect=False),
        "Induced, one edit": Matcher(entries, distance=1),
        "Induced, best 200": Matcher(entries[:200]),
        "HurtLex": Matcher(hurtlex),
        "HurtLex, listed forms only": Matcher(hurtlex, inflect=False),
        "HurtLex, conservative": Matcher([e for e in hurtlex if e.status == "accepted"]),
    }
    for name in ("stop-sr/test", "stop-sr-paragraphs/test"):
        texts, abusive = labelled(corpora, name)
        rows = []
        for title, matcher in matchers.items():
            matched = matcher.count(texts) > 0
            precision, recall = abusive[matched].mean(), matched[abusive].mean()
            figures = precision, recall, 2 * precision * recall / (precision + recall)
            alarms = (matcher.count(everyday) > 0).mean()
            rows.append((title, len(matcher.entries), *figures, f"{alarms:.1%}"))
        print(f"{name}: {len(texts)} rows, {abusive.mean():.1%} abusive\n")
        show(("Lexicon", "Entries", "Precision", "Recall", "F1", "Film comments matched"), rows)


def innocent(corpora):
    """What each way of matching adds on everyday text, and how many disguises it sees through."""
    listed = read_lexicon(corpora / "lexicons/ldnoobw/en", "en")
    texts = texts_of(corpora, "tweeteval-emoji/test", "goemotions/test", "tweeteval-sentiment/test")
    texts = texts.to_list()
    found = Matcher(listed, distance=1).find(texts)
    pairs = {way: Counter() for way in WAYS}
    for row, entry, start, end, way in zip(*found, strict=True):
        pairs[WAYS[way]][f"{texts[row][start:end].lower()} ({listed[entry].lemma})"] += 1
    print(f"{len(listed)} English entries in {len(texts):,} everyday texts\n")
    rows = [(way, own.total(), ", ".join(dict(own.most_common(30)))) for way, own in pairs.items()]
    show(("Way", "Matches", "Commonest"), rows)

    rng, words = random.Random(0), [each.lemma for each in listed if each.lemma.isalpha()]
    matchers, rows = [Matcher(listed), Matcher(listed, distance=1)], []
    for name, disguise in DISGUISES.items():
        hidden = [f"such {disguise(word, rng)} there" for word in words * 5]
        rows.append((name, *(f"{(each.count(hidden) > 0).mean():.0%}" for each in matchers)))
    show(("Disguise", "Found", "Found with one edit"), rows)


def speed(corpora):
    """The 50,000 entries are real words and phrases, so that many tweets match."""
    tweets = texts_of(
        corpora, "tweeteval-emoji/train", "tweeteval-emoji/test", "tweeteval-emoji/val"
    ).to_list()
    rng = random.Random(0)
    counts = word_counts(texts_of(corpora, "jigsaw-toxic/train").to_list())
    words = [word for word in counts["word"][2000:] if re.fullmatch("[a-z]{4,14}", word)][:44_000]
    phrases = [" ".join(rng.sample(counts["word"][:2000].to_list(), 2)) for _ in range(5_000)]
    terms = [*words, *phrases, *(f"{word}*" for word in rng.sample(words, 1_000))]
    entries, rows = [Entry(term, "en") for term in terms], []
    for title, options in {
        "Inflected": {},
        "Listed forms only": {"inflect": False},
        "One edit": {"distance": 1},
    }.items():
        began = time.process_time()
        matcher = Matcher(entries, **options)
        built, seconds = time.process_time() - began, []
        for _ in range(3):
            began = time.process_time()
            found = matcher.find(tweets)
            seconds.append(time.process_time() - began)
        rate = len(tweets) / np.median(seconds)
        rows.append((title, f"{built:.1f} s", f"{len(found.texts):,}", f"{rate:,.0f}"))
    print(f"{len(entries):,} entries, {len(tweets):,} tweets, one core\n")
    show(("Matching", "Set-up", "Matches", "Tweets a second"), rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (serbian, innocent, speed)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
