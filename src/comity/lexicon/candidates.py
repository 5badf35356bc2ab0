"""Which words and phrases of a corpus deserve an entry."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from comity.arrays import Flags
from comity.lexicon.dictionary import Dictionary
from comity.lexicon.entries import Frequency
from comity.lexicon.keyness import batches, measures, word_table
from comity.lexicon.lemmas import lemmas_of
from comity.lexicon.marks import Mark
from comity.lexicon.spelling import lower

_LONGEST_PHRASE = 4
_LONE_LETTER = r"^[\p{Latin}\p{Cyrillic}]$"
_WORD_EVIDENCE, _PHRASE_EVIDENCE = 3.84, 10.83  # G² at p = 0.05, and at 0.001 as phrases are many.
_WORD_ODDS, _PHRASE_ODDS = 3, 9  # How many times commoner it must be in abusive posts.
_FEWEST_IN_REFERENCE = 3
_FEW_MARKS = 1000  # Among more, a span that was marked once is mostly noise.
_LEAST_MARKED = 0.2  # The share of its uses in which a bare span must be marked.


@dataclass
class Candidate:
    lemma: str
    spellings: Counter[str] = field(default_factory=Counter)
    marks: list[Mark] = field(default_factory=list)

    @property
    def posts(self) -> int:
        return len({mark.post for mark in self.marks})

    @property
    def is_named(self) -> bool:
        """Whether an annotator gave it a lemma, a class or a severity, and so meant this word."""
        return any(mark.lemma or mark.sense.kind or mark.sense.severity for mark in self.marks)

    def is_usually_marked(self, uses: int) -> bool:
        return not self.marks or self.is_named or self.posts >= _LEAST_MARKED * uses


def lemmatised(texts: Sequence[str], dictionary: Dictionary | None) -> pl.DataFrame:
    """The `word_table` of the texts, with `lemma` for `word`, and `follows`.

    That says whether a word comes straight after the one before it, as in a phrase.
    """
    parts, done = [], 0
    for batch in batches(texts):
        words = word_table(batch).drop("word")
        parts.append(
            words.with_columns(pl.col("row") + done, pl.col("written").cast(pl.Categorical))
        )
        done += len(batch)
    words = pl.concat(parts)
    counts = dict(words["written"].cast(pl.String).value_counts().sort("written").iter_rows())
    lemmas = lemmas_of(counts, dictionary)
    known = {"written": list(lemmas), "lemma": list(lemmas.values())}
    mapping = pl.DataFrame(known, dict.fromkeys(known, pl.Categorical))
    close = (pl.col("row").diff() == 0) & (pl.col("start") - pl.col("end").shift() <= 1)
    return words.join(mapping, on="written", maintain_order="left").with_columns(
        follows=close.fill_null(False)
    )


def by_keyness(words: pl.DataFrame, abusive: Flags, min_count: int | None) -> list[Candidate]:
    """Words, and then phrases of words that are harmless alone, each with the keyest first.

    A post counts once, however often it repeats a word.
    """
    sizes = np.bincount(abusive[words["row"].to_numpy()], minlength=2).tolist()
    words = words.with_columns(abusive=abusive[words["row"].to_numpy()])
    words = words.with_columns(free=~pl.col("lemma").cast(pl.String).str.contains(r"^[\d\s]+$"))
    found: list[Candidate] = []
    for size in (1, 2, 3):
        evidence, odds = (
            (_WORD_EVIDENCE, _WORD_ODDS) if size == 1 else (_PHRASE_EVIDENCE, _PHRASE_ODDS)
        )
        lemmas = [pl.col("lemma").shift(-at).alias(f"lemma{at}") for at in range(size)]
        names = [f"lemma{at}" for at in range(size)]
        whole = pl.all_horizontal(
            *(pl.col("free").shift(-at) for at in range(size)),
            *(pl.col("follows").shift(-at) for at in range(1, size)),
        )
        spellings = (pl.col("written").shift(-at).alias(f"written{at}") for at in range(size))
        runs = words.select("row", "abusive", *lemmas, *spellings, whole=whole).with_row_index()
        runs = runs.filter("whole")
        chosen = (
            runs.unique(["row", *names])
            .group_by(names)
            .agg(count=pl.sum("abusive"), reference_count=(~pl.col("abusive")).sum())
            .filter(pl.col("count") >= (min_count or 2))
            .with_columns(**measures(sizes[1], sizes[0]))
            .filter(
                pl.col("log_likelihood") >= evidence,
                pl.col("per_million") >= odds * pl.col("reference_per_million"),
            )
        )
        if size == 1:
            chosen = chosen.filter(~pl.col("lemma0").cast(pl.String).str.contains(_LONE_LETTER))
        uses = runs.join(chosen, on=names)
        written = pl.concat_str(pl.col(r"^written\d$").cast(pl.String), separator=" ")
        groups = uses.group_by(pl.col(names).cast(pl.String)).agg(
            pl.first("log_likelihood"), written.alias("written")
        )
        for *lemma, _, own in groups.sort(-pl.col("log_likelihood"), *names).iter_rows():
            spelt = Counter(sorted(own))
            found.append(Candidate(lemma[0] if size == 1 else spelt.most_common(1)[0][0], spelt))
        taken = np.zeros(words.height, bool)
        taken[uses["index"].to_numpy()[:, None] + np.arange(size)] = True
        words = words.with_columns(pl.col("free") & ~pl.Series(taken))
    return found


def is_ordinary(abusive: Frequency, reference: Frequency) -> bool:
    """Whether a reference corpus shows that a word is hardly commoner in abusive posts."""
    least = _WORD_ODDS * (reference.per_million or 0)
    return reference.count >= _FEWEST_IN_REFERENCE and (abusive.per_million or 0) < least


def by_marks(words: pl.DataFrame, marks: Sequence[Mark], min_count: int | None) -> list[Candidate]:
    """What annotators marked, the most often marked first. A span grows to whole words."""
    rows, starts, ends = (
        words[name].to_numpy().astype(np.int64) for name in ("row", "start", "end")
    )
    places = np.array([mark[:3] for mark in marks], np.int64).reshape(-1, 3)
    firsts = (rows << 32 | ends).searchsorted(places[:, 0] << 32 | places[:, 1], "right")
    lasts = (rows << 32 | starts).searchsorted(places[:, 0] << 32 | places[:, 2])
    written, lemmas, starts, ends = words["written"], words["lemma"], starts.tolist(), ends.tolist()
    groups: dict[str, Candidate] = {}
    parts: dict[str, set[str]] = defaultdict(set)
    for mark, first, last in zip(marks, firsts.tolist(), lasts.tolist(), strict=True):
        if first >= last or (last - first > _LONGEST_PHRASE and not mark.lemma):
            continue
        gaps = [" " * (starts[at] > ends[at - 1]) for at in range(first + 1, last)]
        spelling = "".join(map("".join, zip(["", *gaps], written[first:last], strict=True)))
        lemma = lower(mark.lemma) or (lemmas[first] if last - first == 1 else spelling)
        candidate = groups.setdefault(lemma, Candidate(lemma))
        candidate.spellings[spelling] += 1
        candidate.marks.append(mark)
        parts[lemma].update(lemmas[first:last] if last - first > 1 else ())
    uses = dict(words.group_by("lemma").agg(pl.col("row").n_unique()).iter_rows())
    kept = {
        lemma: each
        for lemma, each in groups.items()
        if each.posts >= (min_count or (1 if each.is_named or len(marks) < _FEW_MARKS else 2))
        and each.is_usually_marked(uses.get(lemma, 0))
    }
    # "An idiot" adds nothing to "idiot".
    new = (c for c in kept.values() if c.is_named or not parts[c.lemma] & kept.keys())
    return sorted(new, key=lambda each: (-each.posts, each.lemma))
