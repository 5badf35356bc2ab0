"""Which words and phrases of a corpus deserve an entry."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from comity.arrays import Flags, Floats
from comity.lexicon.dictionary import Dictionary
from comity.lexicon.entries import Frequency
from comity.lexicon.induction.lemmas import lemmas_of
from comity.lexicon.induction.marks import Mark
from comity.lexicon.keyness import measures
from comity.lexicon.senses import ABUSIVE_FROM
from comity.lexicon.spelling import lower
from comity.lexicon.word_table import batches, word_table

_LONGEST_PHRASE = 4
# The least G² (p = 0.05, or 0.001 as phrases are many), and how many times commoner in abuse.
_WORD_TEST, _PHRASE_TEST = (3.84, 3), (10.83, 9)
_POSTS_FOR_ONE_USE = 1500  # Two uses are chance in a large corpus.
_FEWEST_IN_REFERENCE = 3
_FEW_MARKS = 1000  # Among more, a span that was marked once is mostly noise.
_LEAST_MARKED = 0.2  # The share of its uses in which a bare span must be marked.
_SPELLINGS_JUDGED = 3

Judge = Callable[[list[str]], Floats]  # A model's chance that each text is abusive.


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


def lemmatised(texts: Sequence[str], dictionary: Dictionary | None) -> list[pl.DataFrame]:
    """The `word_table` of each batch of texts, with `lemma` in place of `word` and `written`."""
    parts, counts, done = [], Counter[str](), 0
    for batch in batches(texts):
        row, written = (pl.col("row") + done).cast(pl.Int32), pl.col("written").cast(pl.Categorical)
        parts.append(word_table(batch).select(row, written, "start", "end", "follows"))
        counts.update(dict(parts[-1]["written"].value_counts().iter_rows()))
        done += len(batch)
    lemmas = lemmas_of(dict(sorted(counts.items())), dictionary)
    known = {"written": list(lemmas), "lemma": list(lemmas.values())}
    mapping = pl.DataFrame(known, dict.fromkeys(known, pl.Categorical))
    return [part.join(mapping, "written", maintain_order="left").drop("written") for part in parts]


def sizes_of(words: Sequence[pl.DataFrame], abusive: Flags) -> tuple[int, int]:
    """The words in abusive posts, and in the others."""
    size = sum(int(abusive[part["row"].to_numpy()].sum()) for part in words)
    return size, sum(map(len, words)) - size


def by_keyness(
    texts: Sequence[str], words: Sequence[pl.DataFrame], abusive: Flags, min_count: int | None
) -> list[Candidate]:
    """Words, and then phrases of words that are harmless alone, each with the keyest first."""
    size, other_size = sizes = sizes_of(words, abusive)
    is_number = pl.col("lemma").cast(pl.String).str.contains(r"^[\d\s]+$")
    parts = [
        part.with_columns(abusive=abusive[part["row"].to_numpy()], free=~is_number)
        for part in words
    ]
    found, least = [], min_count or max(2, int(abusive.sum()) // _POSTS_FOR_ONE_USE)
    for length in (1, 2, 3):
        lemmas = [f"lemma{at}" for at in range(length)]
        key = _key_runs(parts, lemmas, least, sizes)
        uses = [_runs(part, lemmas).join(key, lemmas, maintain_order="left") for part in parts]
        groups = (
            pl.concat(uses)
            .group_by(pl.col(lemmas).cast(pl.String))
            .agg(pl.first("log_likelihood"), "row", "start", "end")
        )
        for row in groups.sort(-pl.col("log_likelihood"), *lemmas).iter_rows():
            other, own = spellings = Counter[str](), Counter[str]()
            for post, start, end in zip(*row[-3:], strict=True):
                spellings[int(abusive[post])][texts[post][start:end].lower()] += 1
            lemma = row[0] if length == 1 else own.most_common(1)[0][0]
            # A spelling that is as common in other posts may well be another word.
            own = Counter({s: n for s, n in own.items() if n * other_size > other[s] * size})
            found.append(Candidate(lemma, own))
        for number, used in enumerate(uses):
            free = parts[number]["free"].to_numpy(writable=True)
            free[used["index"].to_numpy()[:, None] + np.arange(length)] = False
            parts[number] = parts[number].with_columns(free=free)
    return found


def _key_runs(
    parts: list[pl.DataFrame], lemmas: list[str], least: int, sizes: tuple[int, int]
) -> pl.DataFrame:
    """The runs that are typical of abuse. A post counts once, however often it repeats one."""

    def posts(runs: Iterable[pl.DataFrame], name: str) -> pl.DataFrame:
        counts = (each.unique(["row", *lemmas]).group_by(lemmas).len(name) for each in runs)
        return pl.concat(counts).group_by(lemmas).sum()

    here = posts((_runs(part.filter("abusive"), lemmas) for part in parts), "count")
    here = here.filter(pl.col("count") >= least)
    others = (_runs(part.filter(~pl.col("abusive")), lemmas) for part in parts)
    there = posts((runs.join(here, lemmas, "semi") for runs in others), "reference_count")
    evidence, odds = _WORD_TEST if len(lemmas) == 1 else _PHRASE_TEST
    return (
        here.join(there, lemmas, "left")
        .with_columns(pl.col("reference_count").fill_null(0))
        .with_columns(**measures(*sizes))
        .filter(
            pl.col("log_likelihood") >= evidence,
            pl.col("per_million") >= odds * pl.col("reference_per_million"),
            pl.lit(len(lemmas) > 1) | ~pl.col("lemma0").cast(pl.String).str.contains(r"^\p{L}$"),
        )
    )


def _runs(words: pl.DataFrame, lemmas: list[str]) -> pl.DataFrame:
    """Each run of free words, with the index of its first and a column for each one's lemma."""
    steps = range(len(lemmas))
    whole = pl.all_horizontal(
        *(pl.col("free").shift(-at) for at in steps),
        *(pl.col("follows").shift(-at) for at in steps[1:]),
    )
    shifted = (pl.col("lemma").shift(-at).alias(name) for at, name in enumerate(lemmas))
    runs = words.select("row", "start", pl.col("end").shift(-steps[-1]), *shifted, whole=whole)
    return runs.with_row_index().filter("whole")


def abusive_first(candidates: list[Candidate], judge: Judge) -> list[Candidate]:
    """Keyness also finds what abuse is about, such as "sister". Alone, such a word is harmless.

    None is dropped, as it may be slang that the model lacks.
    """
    forms = [dict(c.spellings.most_common(_SPELLINGS_JUDGED)) or {c.lemma: 1} for c in candidates]
    scores = iter(judge([form for own in forms for form in own]))
    means = [np.average([next(scores) for _ in own], weights=[*own.values()]) for own in forms]
    return [candidates[at] for at in np.argsort(~(np.array(means) >= ABUSIVE_FROM), kind="stable")]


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
