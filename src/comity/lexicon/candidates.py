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
# The least G² (p = 0.05, or 0.001 as phrases are many), and how many times commoner in abuse.
_WORD_TEST, _PHRASE_TEST = (3.84, 3), (10.83, 9)
_POSTS_FOR_ONE_USE = 1500  # Two uses are chance in a large corpus.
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
    """The `word_table` of the texts, with `lemma` for `word`."""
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
    return words.join(mapping, on="written", maintain_order="left")


def by_keyness(
    texts: Sequence[str], words: pl.DataFrame, abusive: Flags, min_count: int | None
) -> list[Candidate]:
    """Words, and then phrases of words that are harmless alone, each with the keyest first.

    A post counts once, however often it repeats a word.
    """
    other_size, size = np.bincount(abusive[words["row"].to_numpy()], minlength=2).tolist()
    words = words.with_columns(
        abusive=abusive[words["row"].to_numpy()],
        free=~pl.col("lemma").cast(pl.String).str.contains(r"^[\d\s]+$"),
    )
    found, least = [], min_count or max(2, int(abusive.sum()) // _POSTS_FOR_ONE_USE)
    for length, (evidence, odds) in enumerate((_WORD_TEST, _PHRASE_TEST, _PHRASE_TEST), 1):
        runs = _runs(words, length)
        lemmas = [name for name in runs.columns if name.startswith("lemma")]
        repeated = runs.filter("abusive").group_by(lemmas).len().filter(pl.col("len") >= least)
        runs = runs.join(repeated, on=lemmas, how="semi", maintain_order="left")
        chosen = (
            runs.unique(["row", *lemmas])
            .group_by(lemmas)
            .agg(count=pl.sum("abusive"), reference_count=(~pl.col("abusive")).sum())
            .filter(pl.col("count") >= least)
            .with_columns(**measures(size, other_size))
            .filter(
                pl.col("log_likelihood") >= evidence,
                pl.col("per_million") >= odds * pl.col("reference_per_million"),
                pl.lit(length > 1) | ~pl.col("lemma0").cast(pl.String).str.contains(r"^\p{L}$"),
            )
        )
        uses = runs.join(chosen, on=lemmas, maintain_order="left")
        groups = uses.group_by(pl.col(lemmas).cast(pl.String)).agg(
            pl.first("log_likelihood"), "row", "start", "end"
        )
        for row in groups.sort(-pl.col("log_likelihood"), *lemmas).iter_rows():
            other, own = spellings = Counter[str](), Counter[str]()
            for post, start, end in zip(*row[-3:], strict=True):
                spellings[int(abusive[post])][texts[post][start:end].lower()] += 1
            lemma = row[0] if length == 1 else own.most_common(1)[0][0]
            # A spelling that is as common in other posts may well be another word.
            own = Counter({s: n for s, n in own.items() if n * other_size > other[s] * size})
            found.append(Candidate(lemma, own))
        taken = np.zeros(words.height, bool)
        taken[uses["index"].to_numpy()[:, None] + np.arange(length)] = True
        words = words.with_columns(pl.col("free") & ~pl.Series(taken))
    return found


def _runs(words: pl.DataFrame, length: int) -> pl.DataFrame:
    """Each run of so many free words, with the index of its first and the lemma of each."""
    lemmas = (pl.col("lemma").shift(-at).alias(f"lemma{at}") for at in range(length))
    whole = pl.all_horizontal(
        *(pl.col("free").shift(-at) for at in range(length)),
        *(pl.col("follows").shift(-at) for at in range(1, length)),
    )
    end = pl.col("end").shift(1 - length)
    runs = words.select("row", "abusive", "start", end, *lemmas, whole=whole)
    return runs.with_row_index().filter("whole")


def is_ordinary(abusive: Frequency, reference: Frequency) -> bool:
    """Whether a reference corpus shows that a word is hardly commoner in abusive posts."""
    least = _WORD_TEST[1] * (reference.per_million or 0)
    return reference.count >= _FEWEST_IN_REFERENCE and (abusive.per_million or 0) < least


def by_marks(
    texts: Sequence[str], words: pl.DataFrame, marks: Sequence[Mark], min_count: int | None
) -> list[Candidate]:
    """What annotators marked, the most often marked first. A span grows to whole words."""
    rows, starts, ends = (
        words[name].to_numpy().astype(np.int64) for name in ("row", "start", "end")
    )
    places = np.array([mark[:3] for mark in marks], np.int64).reshape(-1, 3)
    firsts = (rows << 32 | ends).searchsorted(places[:, 0] << 32 | places[:, 1], "right")
    lasts = (rows << 32 | starts).searchsorted(places[:, 0] << 32 | places[:, 2])
    lemmas = words["lemma"]
    groups: dict[str, Candidate] = {}
    parts: dict[str, set[str]] = defaultdict(set)
    for mark, first, last in zip(marks, firsts.tolist(), lasts.tolist(), strict=True):
        if first >= last or (last - first > _LONGEST_PHRASE and not mark.lemma):
            continue
        spelling = " ".join(texts[mark.post][starts[first] : ends[last - 1]].lower().split())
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
