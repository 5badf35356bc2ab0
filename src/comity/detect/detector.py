"""The detector: a model and a policy behind `check`, `check_many`, `score` and `censor`."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice, repeat
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np

from comity.arrays import Flags, Floats, Ints, Places
from comity.detect.batches import LARGEST_BATCH, Batch, as_strings, in_shares, iterate
from comity.detect.grounds import Grounds
from comity.detect.policy import Policy
from comity.detect.reasons import Thresholds
from comity.detect.spans import censored, join_spans, with_blocked, without
from comity.detect.tags import by_script, candidates
from comity.errors import InputError, ModelError
from comity.models.folder import Folder
from comity.models.loading import load_model
from comity.models.model import Model
from comity.text.normalise import Words, normalise
from comity.types import DEFAULT_EFFORT, Effort, Reason, Result, Span, make_result
from comity.wording import setting

if TYPE_CHECKING:
    import polars as pl

    from comity.lexicon.matcher import Matcher

_NOWHERE = np.empty(0, np.intp)


class _Verdicts(NamedTuple):
    flagged: Flags
    languages: Ints
    scores: Floats
    spans: dict[int, list[Span]]  # By row, as are the reasons, for the texts that have any.
    reasons: dict[int, list[Reason]]
    grounds: Grounds


class Detector:
    """Finds abuse in texts and user names: a model gives the scores, and a policy the verdict.

    Loading the model takes a moment, so make one detector and keep it. It is safe to share between
    threads, it can be pickled for another process, and only an `llm` model uses the network.
    A text gets the same scores from every method, whatever else is in the batch.

    Examples:
        ```python
        detector = Detector(policy=Policy(thresholds={"threat": 0.3}))
        result = detector.check("what an idi0t")
        if result.flagged:
            print(result.scores["insult"], [span.text for span in result.spans])
        ```

    Args:
        model: `general`, `open`, or the path of a model folder. Mind the bundled models' terms:
            only `open` is for commercial use.
        policy: A `Policy`, or the path of its file. Without one, a text is flagged when the main
            label reaches the model's own threshold.
        effort: At `thorough`, a bundled model's encoder reads nearly everything. At `fast` it reads
            only what the small network is likeliest to get wrong, which is many times quicker and
            less accurate. Scores differ between the two, so tune thresholds at the one you use.

    Attributes:
        labels: The names of the model's labels.
        main_label: The one that stands for abuse of any kind, if there is one.

    Raises:
        ComityError: The model or the policy cannot be read, or they do not fit each other.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = "general",
        policy: Policy | str | os.PathLike[str] | None = None,
        effort: Effort = DEFAULT_EFFORT,
    ) -> None:
        if effort not in get_args(Effort):
            raise InputError(f"{setting('effort')} must be thorough or fast, and not {effort!r}")
        given = model if isinstance(model, Model) else load_model(model)
        self.model, self.effort = given.with_effort(effort), effort
        self.model.folder = given.folder
        self.policy = Policy.load(policy) if isinstance(policy, str | os.PathLike) else policy
        rules, manifest = self.policy or Policy(), self.model.manifest
        self.labels, self.main_label = manifest.labels, manifest.main_label
        self._thresholds, self._addresses = Thresholds(rules, manifest), rules.addresses()
        self._cuts, self._tags = self._thresholds.cuts, manifest.languages
        self._allowed, self._blocked = rules.matchers()
        self._named: dict[str, Detector] = {}

    def check(self, text: str | None, language: str | None = None) -> Result:
        """The verdict on one text, with its scores, its evidence and its reasons.

        Args:
            text: A comment as it arrived, with any markup. None counts as an empty text.
            language: Its language, such as `hi` or `pt-BR`, if you know it. That replaces the one
                which the model would identify, for its calibration and for the policy. `hi` becomes
                `hi-Latn` for a text in Latin letters. One that the model lacks is disregarded.

        Raises:
            ComityError: The text is over 1 MB in UTF-8, or `language` is no language code.
        """
        return next(self._results(as_strings([text]), language))

    def check_many(
        self, texts: Iterable[str | None], language: str | None = None
    ) -> Iterator[Result]:
        """What `check` gives for each text, in order and lazily, using every core.

        It reads ahead by up to 8,192 texts. From a stream, the batches start at one text and grow.
        """
        source, done = iterate(texts), 0
        size = LARGEST_BATCH if isinstance(texts, list | tuple) else 1
        while batch := as_strings(list(islice(source, size)), done):
            yield from self._results(batch, language, done)
            size, done = min(2 * size, LARGEST_BATCH), done + len(batch)

    def check_name(self, name: str | None, language: str | None = None) -> Result:
        """The verdict on a user name, of up to 256 characters.

        It is cut into words at capitals, digits and signs, so `KillAllMuslims` is a sentence. What
        reads as a person's name is spared, unless the policy blocks it. The spans point into the
        name, and the scores are those of the reading that decided the verdict.
        """
        return self.check_names([name], language)[0]

    def check_names(self, names: Iterable[str | None], language: str | None = None) -> list[Result]:
        """What `check_name` gives for each name, in order."""
        from comity.detect.names.judging import judge_names

        check = partial(self.check_many, language=language)
        has_lists = bool(self._blocked or self._addresses)
        return judge_names(as_strings(list(iterate(names))), check, has_lists)

    def score(self, texts: Iterable[str | None], language: str | None = None) -> "pl.DataFrame":
        """A Polars frame with a row for each text: `flagged`, `language` and each label's score.

        It is the quickest way to score a column, since it finds no spans and no reasons. `texts`
        is a list, or a column of Polars, pandas or Arrow.
        """
        import polars as pl

        if isinstance(texts, pl.Series) and texts.dtype == pl.String:
            parts = self._judge_all(texts.fill_null(""), language)
        else:
            listed = texts.to_list() if isinstance(texts, pl.Series) else texts
            listed = listed if isinstance(listed, list) else list(iterate(listed))
            parts = self._judge_all(as_strings(listed), language)
        languages = np.concatenate([part.languages for part in parts])
        columns = np.empty((len(self.labels), len(languages)), np.float32)
        np.concatenate([part.scores.T for part in parts], axis=1, out=columns)
        scores = zip(self.labels, columns, strict=True)
        return pl.DataFrame(
            [
                pl.Series("flagged", np.concatenate([part.flagged for part in parts])),
                pl.Series("language", self._tags).gather(languages),
                *(pl.Series(label, column, nan_to_null=True) for label, column in scores),
            ]
        )

    def grounds(self, texts: list[str], language: str | None = None) -> Grounds:
        # From these follow the verdicts under any thresholds, with the policy's lists.
        parts = (part.grounds for part in self._judge_all(texts, language))
        return Grounds(*map(np.concatenate, zip(*parts, strict=True)))

    def censor(self, text: str | None, mask: str = "*", language: str | None = None) -> str:
        """A flagged text with `mask` for each visible character of its spans; another as it is.

        Markup stays whole, and so do links that the policy does not block.
        """
        return censored(self.check(text, language), mask)

    def named(self, name: str) -> "Detector":
        """A detector with the same model, under one of the policy's named policies."""
        if name not in self._named:
            policy = (self.policy or Policy()).named(name)
            self._named[name] = Detector(self.model, policy, self.effort)
        return self._named[name]

    @property
    def fingerprint(self) -> str:
        """Differs between any two models, policies or efforts, so it can key a cache of results."""
        parts = f"{self._folder.fingerprint}{self.policy!r}{self.effort}"
        return hashlib.sha256(parts.encode()).hexdigest()

    def __reduce__(self) -> tuple[object, ...]:
        """A detector crosses to another process by its model's name or path, without weights."""
        folder = self._folder
        return _reopened, (folder.reference, folder.fingerprint, self.policy, self.effort)

    @property
    def _folder(self) -> Folder:
        if self.model.folder is None:
            raise ModelError("This model is only in memory: write it to a folder, and load that")
        return self.model.folder

    def _results(self, texts: list[str], language: str | None, done: int = 0) -> Iterator[Result]:
        """Each is made when it is asked for, so a caller that keeps none sets off no collection."""
        measured, source = self.model.manifest.measured, iter(texts)
        for part in self._judge_all(texts, language, explain=True, done=done):
            rows, tags = range(len(part.flagged)), [self._tags[n] for n in part.languages.tolist()]
            packed = np.frombuffer(part.scores.tobytes(), f"V{4 * len(self.labels)}").tolist()
            yield from map(
                make_result,
                islice(source, len(rows)),
                part.flagged.tolist(),
                zip(repeat(self.labels), packed),
                map(part.spans.get, rows),
                tags,
                map(measured.__contains__, tags),
                map(part.reasons.get, rows),
            )

    def _judge_all(
        self, texts: Batch, language: str | None, explain: bool = False, done: int = 0
    ) -> list[_Verdicts]:
        given = candidates(language, self._tags)
        return in_shares(lambda share: self._judge(share, explain, given), texts, done)

    def _judge(self, texts: list[str], explain: bool, given: list[int]) -> _Verdicts:
        model, words = self.model, normalise(texts)
        spoken = by_script(given, words)
        prediction = model.predict(texts, words, explain, spoken)
        languages = prediction.languages
        scores = model.scores(prediction.logits, languages)
        grounds = Grounds(scores.copy(), languages, np.zeros(len(texts), bool))
        # No guesses, or to allow "duck" would be to allow "d*ck".
        allowed = _covered(self._allowed, texts, words, guesses=False)
        blocked = every_blocked = _covered(self._blocked, texts, words, guesses=True)
        rest = without(texts, words, allowed) if len(allowed) else None
        weights = np.zeros(len(words.ends), np.float32)
        if explain and (rest is None or len(rest.rows) < len(texts)):
            weights = model.weigh_words(prediction, grounds.flagged(self._cuts))
        if rest:
            own = languages[rest.rows]
            prediction = model.predict(rest.texts, rest.words, explain, own if given else None)
            grounds.scores[rest.rows] = model.scores(prediction.logits, own)
            blocked, weights[allowed] = np.setdiff1d(blocked, allowed, assume_unique=True), 0
            if explain:
                flagged = grounds.flagged(self._cuts)[rest.rows]
                weights[rest.kept] = model.weigh_words(prediction, flagged)
        if len(blocked):
            grounds.blocked[words.texts_of(blocked)], weights[blocked] = True, 1
        if addresses := self._addresses.find(texts) if self._addresses else {}:
            grounds.blocked[list(addresses)] = True
        flagged = grounds.flagged(self._cuts)
        if not explain:
            return _Verdicts(flagged, languages, scores, {}, {}, grounds)

        spans = join_spans(texts, words, weights)
        reasons = self._thresholds.reasons(grounds, flagged)
        for row, term in _terms_over(self._blocked, texts, words, blocked):
            reasons[row].append(Reason("block", term))
        for row, found in addresses.items():
            spans[row] = with_blocked(texts[row], spans.get(row, []), [each[:2] for each in found])
            reasons[row] += dict.fromkeys(each.reason for each in found)
        if rest:
            spared = grounds._replace(scores=scores).flagged(self._cuts)
            spared[words.texts_of(every_blocked)] = True
            sparing = allowed[(spared & ~flagged)[words.texts_of(allowed)]]
            for row, term in _terms_over(self._allowed, texts, words, sparing):
                reasons[row].append(Reason("allow", term))
        return _Verdicts(flagged, languages, scores, spans, reasons, grounds)


def with_verdict(model: str | os.PathLike[str], effort: Effort = DEFAULT_EFFORT) -> Detector:
    """For work that needs to know whether a text is abusive, and not only its class."""
    if (detector := Detector(model, effort=effort)).main_label is None:
        raise InputError(f"{model} has no verdict: give {setting('model')} one with a clean class")
    return detector


def _covered(matcher: "Matcher | None", texts: list[str], words: Words, guesses: bool) -> Places:
    return matcher.cover(texts, words, guesses).nonzero()[0] if matcher else _NOWHERE


def _terms_over(
    matcher: "Matcher | None", texts: list[str], words: Words, places: Places
) -> list[tuple[int, str]]:
    return matcher.lemmas_over(texts, words, places) if matcher and len(places) else []


def _reopened(reference: str, fingerprint: str, policy: Policy | None, effort: Effort) -> Detector:
    return Detector(_shared_model(reference, fingerprint), policy, effort)


@lru_cache(4)
def _shared_model(reference: str, fingerprint: str) -> Model:
    model = load_model(reference)
    if model.folder is None or model.folder.fingerprint != fingerprint:
        raise ModelError(f"{reference} is another model here: give every machine the same one")
    return model
