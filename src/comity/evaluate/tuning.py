"""Choose a label's thresholds on a user's rows, and write them as a policy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import tomli_w
from numpy.typing import NDArray

from comity.arrays import Flags, Floats
from comity.data.cells import language_tags
from comity.data.labelled import Data, Names, as_list, read_labels
from comity.data.roles import LANGUAGE
from comity.detect.cost import steps
from comity.detect.detector import Detector
from comity.detect.policy import Policy
from comity.detect.policy_files import Rules, read_rules, shorten_paths
from comity.detect.tags import TWINS, is_tag
from comity.errors import InputError, within
from comity.evaluate.curve import SHOWN, Aim, Curve, Measure, Point
from comity.evaluate.matching import LabelMatcher
from comity.features.numbers import with_numbers
from comity.models.manifest import Manifest
from comity.tables import read_table
from comity.tables.cells import check_lengths, text_of
from comity.tables.columns import choose_text_column
from comity.tables.output import Output
from comity.types import DEFAULT_EFFORT, UNKNOWN_LANGUAGE, Effort, FilePath, Report
from comity.wording import counted, listed, setting

OTHERS = "others"
_CUTS = np.arange(1, 10_001) / 10_000


@dataclass(frozen=True)
class Tuning:
    """The thresholds that `tune` chose, and what they do to the rows that they were chosen on.

    Each figure is a rate with its `count`, `total` and 95% `interval`.

    Attributes:
        label: The label whose thresholds these are.
        aim: What was asked for, in words.
        languages: The threshold and the figures of each language that had rows enough for its own,
            and of the `others` together.
        overall: The figures of all rows, each under its language's threshold.
        curve: What a single threshold for all rows would do, at each of a dozen.
        policy: The policy as TOML.
        notes: How the table was read, and what to beware of.
    """

    label: str
    aim: str
    languages: dict[str, Point]
    overall: Point
    curve: list[Point]
    policy: str
    notes: list[str]


class _Texts(NamedTuple):
    texts: list[str]
    truth: Floats
    languages: list[str] | None
    notes: list[str]


class _Scored(NamedTuple):
    """A row that the rest of the policy flags scores infinity."""

    scores: Floats
    truth: Floats
    languages: NDArray[np.str_]

    def curve(self, kept: Flags) -> Curve:
        return Curve.of(self.scores[kept], self.truth[kept], _CUTS)


def tune(
    data: Data,
    output: FilePath | None = None,
    *,
    false_alarms: float | None = None,
    precision: float | None = None,
    recall: float | None = None,
    share: float | None = None,
    model: FilePath = "general",
    policy: FilePath | None = None,
    effort: Effort = DEFAULT_EFFORT,
    label: str | None = None,
    by_language: bool = True,
    text_column: str | None = None,
    label_column: Names = None,
    positive: Names = None,
    clean: str | None = None,
    language_column: str | None = None,
    encoding: str | None = None,
    report: Report = lambda done, total: None,
) -> Tuning:
    """Choose thresholds that meet one aim on a sample of your texts.

    Args:
        data: A table's path, or a Polars frame. Only `share` needs no labels.
        output: The policy file to write.
        false_alarms: Flag at most this share of the harmless texts, such as 0.01.
        precision: Or: at least this share of the flagged texts are abusive.
        recall: Or: flag at least this share of the abusive texts.
        share: Or: flag at most this share of all texts.
        model: `general`, `open` or a model folder.
        policy: A policy file to start from. All else in it is kept, and counts toward the aim.
        effort: `thorough` or `fast`. The thresholds hold only for that effort.
        label: The label to tune, if not the main one. It is then measured by itself.
        by_language: Give each language that has rows enough a threshold of its own.
        text_column: The column of texts, if its name is unusual.
        label_column: The column of labels, if its name is unusual.
        positive: The values that mean abusive.
        clean: The class that is not abusive.
        language_column: Name it only if you will give the detector each text's language too.
        encoding: The encoding of a file that is not UTF-8.
        report: Called with the rows scored and the rows in all.
    """
    aim = _aim(
        {"false_alarms": false_alarms, "precision": precision, "recall": recall, "share": share}
    )
    detector = Detector(model, policy, effort)
    manifest, label = detector.model.manifest, label or detector.main_label
    if label is None or label not in detector.labels:
        raise InputError(f"Give {setting('label')} one of {listed(detector.labels)}")
    inputs = [] if isinstance(data, pl.DataFrame) else [data]
    target = None if output is None else _output(Path(output), policy, label, inputs)
    numeric = detector.model.columns
    if aim.measure == "share":
        rows = _unlabelled(data, text_column, language_column, encoding, numeric)
    else:
        usual = [label] if label != detector.main_label else manifest.labels
        sheet = read_labels(
            data, text_column, label_column, language_column, encoding, usual, numeric
        )
        with within(sheet.path):
            matcher = LabelMatcher(manifest, as_list(positive), clean)
            scheme = matcher.scheme(sheet.columns, None if label == detector.main_label else label)
        read = sheet.labelled(scheme)
        given = read.languages if language_column else None
        rows = _Texts(read.inputs, read.abusive, given, list(read.notes))

    if wrong := [tag for tag in rows.languages or () if not is_tag(tag)]:
        raise InputError(
            f"The column {language_column!r} holds {wrong[0]!r:.40}: "
            f"give codes such as hi or pt-BR, or leave out {setting('language_column')}"
        )
    scored = _score(detector, label, rows, report)
    if missing := len(rows.texts) - len(scored.scores):
        rows.notes.append(f"Left out {counted(missing, 'row')} with no score for {label}")
    groups = np.array([*map(_group, scored.languages.tolist())], str)
    points = _choose(aim, scored, groups if by_language else np.full(len(groups), ""), rows.notes)
    cuts = {tag: point.threshold or 0 for tag, point in points.items()}
    own = np.array([cuts.get(tag, cuts[OTHERS]) for tag in groups.tolist()], np.float32)

    rules = _with_thresholds(read_rules(Path(policy) if policy else None), label, cuts, manifest)
    if output is not None:
        shorten_paths(rules, Path(output).parent)
    heading = f"{label} is tuned for {aim}, on {counted(len(own), 'row')} at the effort {effort}."
    document = f"# {' '.join(heading.split())}\n{tomli_w.dumps(rules)}"
    if target:
        with target.open() as file:
            file.write(document.encode())
    overall = replace(Curve.of(scored.scores >= own, scored.truth, [1]).point(0), threshold=None)
    curve = Curve.of(scored.scores, scored.truth, SHOWN).points()
    return Tuning(label, str(aim), points, overall, curve, document, rows.notes)


def _group(tag: str) -> str:
    """Languages that are hard to tell apart share a threshold."""
    return min(tag, TWINS.get(tag, tag))


def _aim(values: dict[Measure, float | None]) -> Aim:
    given = [Aim(name, value) for name, value in values.items() if value is not None]
    if len(given) != 1:
        raise InputError(
            f"Give one aim: {setting('false_alarms', 0.01)}, {setting('precision', 0.9)} or "
            f"{setting('recall', 0.9)}, or else {setting('share', 0.02)} for rows without labels"
        )
    if not 0 < (aim := given[0]).value < 1:
        raise InputError(
            f"{setting(aim.measure)} is {aim.value:g}: give a share between 0 and 1, as 0.01 for 1%"
        )
    return aim


def _output(path: Path, policy: FilePath | None, label: str, inputs: list[FilePath]) -> Output:
    """The rest of a policy must not be lost for one label's thresholds."""
    target = Output(path, inputs, table=False)
    if path.is_file() and not (policy and path.samefile(policy)):
        old = Policy.load(path)
        labels = {name for table in (old.thresholds, *old.languages.values()) for name in table}
        if labels - {label} or replace(old, thresholds={}, languages={}) != Policy():
            raise InputError(
                f"{path} holds more than thresholds of {label}: to keep the rest, add "
                f"{setting('policy', str(path))}, or else give {setting('output')} another file"
            )
    return target


def _unlabelled(
    data: Data,
    text_column: str | None,
    language_column: str | None,
    encoding: str | None,
    numeric: Sequence[str],
) -> _Texts:
    notes: list[str] = []
    if isinstance(data, pl.DataFrame):
        frame, column = data, choose_text_column(data.to_dict(), text_column)
    else:
        table = read_table(data, text_column=text_column, encoding=encoding)
        frame, column, notes = table.frame, table.text_column, list(table.notes)
    texts = text_of(frame[column]).fill_null("")
    check_lengths(texts, path := "data" if isinstance(data, pl.DataFrame) else data)
    with within(path):
        inputs = with_numbers(texts.to_list(), frame, numeric, Path(path).parent)
    spoken = language_column and LANGUAGE.require(frame.columns, language_column)
    languages = language_tags(frame[spoken]) if spoken else None
    return _Texts(inputs, np.full(len(texts), np.nan, np.float32), languages, notes)


def _score(detector: Detector, label: str, rows: _Texts, report: Report) -> _Scored:
    manifest, column, done = detector.model.manifest, detector.labels.index(label), 0
    others = (detector.policy or Policy()).cuts(manifest)
    others[:, column] = np.inf
    scores, languages = np.zeros(len(rows.texts), np.float32), np.zeros(len(rows.texts), int)
    given = np.array(rows.languages or [UNKNOWN_LANGUAGE] * len(rows.texts))
    for tag in np.unique(given).tolist():
        places = np.flatnonzero(given == tag)
        texts = [rows.texts[at] for at in places]
        for step in steps(detector, map(len, texts)):
            grounds, own = detector.grounds(texts[step], tag), places[step]
            forced = grounds.flagged(others) & (label == detector.main_label)
            scores[own] = np.where(forced, np.inf, grounds.scores[:, column])
            languages[own] = grounds.languages
            report(done := done + len(own), len(given))
    scores[[not text.strip() for text in rows.texts]] = np.nan  # A blank is no evidence.
    kept = ~np.isnan(scores)
    return _Scored(scores[kept], rows.truth[kept], np.array(manifest.languages)[languages[kept]])


def _choose(
    aim: Aim, scored: _Scored, groups: NDArray[np.str_], notes: list[str]
) -> dict[str, Point]:
    """The other languages share a threshold. If they are too few, it is chosen on all rows."""
    whole = scored.curve(np.ones(len(groups), bool))
    if (general := aim.choose(whole)) is None:
        raise InputError(_unreachable(aim, whole))
    if aim.evidence(whole) < aim.fewest:
        notes.append(
            f"The threshold rests on {counted(aim.evidence(whole), aim.counts)}, and is rough: "
            f"this aim needs {aim.fewest:,}"
        )
    points = {}
    tags, sizes = np.unique(groups, return_counts=True)
    for tag in tags[np.argsort(-sizes, kind="stable")].tolist():
        curve = scored.curve(groups == tag)
        if tag not in ("", UNKNOWN_LANGUAGE) and aim.evidence(curve) >= aim.fewest:
            if (at := aim.choose(curve)) is None:
                notes.append(f"No threshold gives {aim} in {tag}, so it has that of the others")
            else:
                points[tag] = curve.point(at)
    rest = scored.curve(~np.isin(groups, list(points)))
    at = aim.choose(rest) if aim.evidence(rest) >= aim.fewest else None
    return points | {OTHERS: rest.point(general if at is None else at)}


def _unreachable(aim: Aim, curve: Curve) -> str:
    if (count := aim.evidence(curve)) < aim.fewest:
        return (
            f"To tune for {aim} takes about {counted(aim.fewest, aim.counts)}, "
            f"and there are {count:,}: give more rows, or ask for less"
        )
    return (
        f"No threshold gives {aim} on these rows: ask for less, "
        "or check the labels, and what else the policy flags"
    )


def _with_thresholds(rules: Rules, label: str, cuts: dict[str, float], manifest: Manifest) -> Rules:
    """In place of the label's old ones, in every language."""
    general = rules.setdefault("thresholds", {})[label] = cuts[OTHERS]
    tables = rules.pop("languages", {})
    wanted = {tag: cuts.get(_group(tag), general) for tag in manifest.languages}
    own: dict[str, dict[str, float]] = {}
    # A table covers more than its own tag, so a language may need one to keep the general value.
    for tag in sorted(wanted, key=lambda each: ("-" in each, each)):
        found = Policy({label: general}, own).thresholds_in(tag, manifest)
        if found[label] != wanted[tag]:
            own[tag] = {label: wanted[tag]}
    for tag in (*tables, *own):
        kept = {name: cut for name, cut in tables.get(tag, {}).items() if name != label}
        if table := kept | own.get(tag, {}):
            rules.setdefault("languages", {})[tag] = table
    return rules
