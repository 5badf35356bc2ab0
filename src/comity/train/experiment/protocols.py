"""The protocols: which rows a model learns from, and which it is tested on."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

import numpy as np

from comity.data import splits
from comity.data.copies import NO_WORDS, have_copies
from comity.data.ids import accounts
from comity.data.labelled import Labelled
from comity.data.roles import AUTHOR, TIME
from comity.data.scheme import ABUSIVE, Scheme
from comity.data.splits import Parts
from comity.errors import InputError
from comity.tables.times import parse_times
from comity.text.disguise import KINDS, disguise
from comity.train.augment import unseen
from comity.train.experiment.data import Data, TestRows
from comity.train.settings import check_seed, check_start, settings_of


class Trial(NamedTuple):
    """One training. Trials that differ only in seed or fold make one line of the results."""

    trained_on: str
    training: Labelled
    held: Labelled
    tests: dict[str, TestRows]
    seed: int
    shots: int | None = None
    fold: int | None = None
    student: str | None = None  # The kind of a second model, which learns from `unlabelled`.
    unlabelled: Sequence[str] = ()
    shifted: bool = False  # Whether the test rows' class shares are estimated, and allowed for.


class Protocol(ABC):
    @abstractmethod
    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        """`others` are the experiment's other data sets."""


def _for_each_seed(
    name: str, data: Data, tests: dict[str, TestRows], seeds: Sequence[int]
) -> list[Trial]:
    worded = data.only(data.copies != NO_WORDS)
    return [Trial(name, worded.part("train"), worded.part("val"), tests, seed) for seed in seeds]


def _tests(data: Data) -> dict[str, TestRows]:
    return {tag: own.test() for tag, own in data.by_language().items() if "test" in own.parts}


@dataclass(frozen=True)
class Monolingual(Protocol):
    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        for tag, own in data.by_language().items():
            yield from _for_each_seed(tag, own, {tag: own.test()}, seeds)


@dataclass(frozen=True)
class LabelShift(Monolingual):
    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        if data.rows.scheme.target == "multi-label":
            raise InputError("it needs one class for each row: give a single label_column")
        return (trial._replace(shifted=True) for trial in super().trials(data, others, seeds))


@dataclass(frozen=True)
class Joint(Protocol):
    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        yield from _for_each_seed("all", data, _tests(data), seeds)


@dataclass(frozen=True)
class CrossLingual(Protocol):
    """A `student` learns from each other language's training texts, without their labels."""

    student: str | None = None

    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        languages, tests = data.by_language(), _tests(data)
        if len(languages) < 2:
            raise InputError("it needs two languages: name their column with language_column")
        if self.student:
            settings_of(self.student, {})
            check_start(self.student, None)
        for tag, own in languages.items():
            if "train" not in own.parts:
                continue
            if not self.student:
                yield from _for_each_seed(tag, own, tests, seeds)
                continue
            for other, test in tests.items():
                trials = _for_each_seed(tag, own, {other: test}, seeds)
                if other != tag:
                    texts = unseen(languages[other].part("train").texts, test.texts)
                    trials = [t._replace(student=self.student, unlabelled=texts) for t in trials]
                yield from trials


@dataclass(frozen=True)
class FewShot(Protocol):
    """Rows drawn at random, one of each class at least. No validation row is used."""

    sizes: tuple[int, ...] = (5, 25, 100, 250, 500)
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4)

    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        for tag, own in data.by_language().items():
            pool = own.only((own.parts == "train") & (own.copies != NO_WORDS))
            count, tests, strata = len(pool.parts), {tag: own.test()}, pool.strata
            if max(self.sizes, default=0) > count:
                raise InputError(f"{tag} has only {count:,} training rows: give smaller sizes")
            for seed in self.seeds:
                check_seed(seed)
                order = np.random.default_rng(seed).permutation(count)
                first_of_a_class = order[np.sort(np.unique(strata[order], return_index=True)[1])]
                ranks = np.r_[first_of_a_class, order[~np.isin(order, first_of_a_class)]].argsort()
                for size in self.sizes:
                    training = pool.rows.only(ranks < size)
                    yield Trial(tag, training, training.emptied(), tests, seed, size)


@dataclass(frozen=True)
class CrossDataset(Protocol):
    """Abusive or not, unless all the data sets have the same labels."""

    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        if not others:
            raise InputError("it needs two data sets: add another as [data.NAME]")
        every = [data, *others]
        if len({each.rows.scheme.outputs for each in every}) > 1:
            every = [_binary(each) for each in every]
        tests = {each.name: each.test() for each in every}
        tested = [text for each in every[1:] for text in tests[each.name].texts]
        untested = ~have_copies(every[0].rows.texts, tested)
        yield from _for_each_seed(data.name, every[0].only(untested), tests, seeds)


def _binary(data: Data) -> Data:
    if np.isnan(abusive := data.rows.abusive).all():
        raise InputError(f"no class of {data.name} is known to be clean: give clean or positive")
    rows = replace(data.rows, targets=abusive[:, None], scheme=Scheme("binary", (ABUSIVE,)))
    return replace(data, rows=rows).only(~np.isnan(abusive))


@dataclass(frozen=True)
class KFold(Protocol):
    folds: int = 5

    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        for seed in seeds:
            dealt = splits.folds(data.copies, data.strata, k=self.folds, seed=seed)
            for fold in range(self.folds):
                own = data.split(np.where(dealt == fold, "test", "train"))
                (trial,) = _for_each_seed("all", own, {"all": own.test()}, [seed])
                yield trial._replace(fold=fold + 1)


@dataclass(frozen=True)
class RandomSplit(Protocol):
    """All the rows split afresh in each language, or as `split_column` says."""

    shares: tuple[float, ...] = splits.USUAL_SHARES
    split_column: str | None = None

    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        for tag, own in data.by_language().items():
            for seed in seeds:
                column = self.split_column
                split = own.split_by(column) if column else own.split(self.parts(own, seed))
                yield from _for_each_seed(tag, split, {tag: split.test()}, [seed])

    def parts(self, data: Data, seed: int) -> Parts:
        return splits.random_split(data.copies, data.strata, shares=self.shares, seed=seed)


@dataclass(frozen=True)
class Chronological(RandomSplit):
    shares: tuple[float, ...] = splits.CHRONOLOGICAL_SHARES
    time_column: str | None = None
    day_first: bool | None = None

    def parts(self, data: Data, seed: int) -> Parts:
        column = data.column(TIME, self.time_column)
        times = parse_times(column, self.day_first).values.to_physical()
        return splits.chronological_split(data.copies, times.to_numpy(), shares=self.shares)


@dataclass(frozen=True)
class Unbalanced(RandomSplit):
    ratio: float = 5

    def parts(self, data: Data, seed: int) -> Parts:
        return splits.unbalanced_split(
            data.copies, data.rows.abusive == 1, ratio=self.ratio, shares=self.shares, seed=seed
        )


@dataclass(frozen=True)
class ByAuthor(RandomSplit):
    """Rows with no author are left out, as they may be anyone's."""

    author_column: str | None = None

    def parts(self, data: Data, seed: int) -> Parts:
        authors = accounts(data.column(AUTHOR, self.author_column)).fill_null("").to_numpy()
        parts, known = np.full(len(authors), splits.LEFT_OUT, "U5"), authors != ""
        parts[known] = splits.author_split(
            data.copies[known], authors[known], shares=self.shares, seed=seed
        )
        return parts


@dataclass(frozen=True)
class Robustness(Protocol):
    """About a third of the longer words of every test text are disguised, clean texts too."""

    disguises: tuple[str, ...] = KINDS

    def trials(self, data: Data, others: Sequence[Data], seeds: Sequence[int]) -> Iterator[Trial]:
        if unknown := sorted(set(self.disguises) - set(KINDS)):
            raise InputError(f"there is no disguise {unknown[0]!r}: choose from {', '.join(KINDS)}")
        tests = {"as written": (plain := data.test())}
        for kind in self.disguises:
            rng = Random(0)
            texts = [disguise(text, kind, rng) for text in plain.texts]
            tests[kind] = replace(plain, texts=texts)
        yield from _for_each_seed("all", data, tests, seeds)


PROTOCOLS: dict[str, type[Protocol]] = {
    "monolingual": Monolingual,
    "label-shift": LabelShift,
    "joint": Joint,
    "cross-lingual": CrossLingual,
    "few-shot": FewShot,
    "cross-dataset": CrossDataset,
    "k-fold": KFold,
    "random": RandomSplit,
    "chronological": Chronological,
    "unbalanced": Unbalanced,
    "by-author": ByAuthor,
    "robustness": Robustness,
}
