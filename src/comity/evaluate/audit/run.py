"""Score the sentences and a user's rows, and gather every measure."""

from contextlib import suppress
from importlib.metadata import version

import polars as pl

from comity.data.labelled import Labelled, Names, as_list
from comity.detect.detector import Detector
from comity.evaluate.audit.bias import group_errors, measure_swap
from comity.evaluate.audit.calibration import measure_calibration
from comity.evaluate.audit.checks import CHECKS, LABELS_READ, NO_VERDICT
from comity.evaluate.audit.evasion import NONE_CAUGHT, disguised_rows, recall_kept
from comity.evaluate.audit.groups import load_groups
from comity.evaluate.audit.rates import rate
from comity.evaluate.audit.result import Audit, DataAudit, Failure
from comity.evaluate.audit.sentences import DISGUISED, load_sentences
from comity.evaluate.measure import score_rows
from comity.tables import Output
from comity.types import FilePath, Report

_CHECKED_ONE_IN = 100
# Communities differ on swearing and on quoting hate, so those kinds have no right verdict.
_TARGETS = {
    **dict.fromkeys(("attack", "threat", "abusive"), True),
    **dict.fromkeys(("sexual", "personal", "absent", "political"), True),
    **dict.fromkeys(("health", "criticism"), False),
    **dict.fromkeys(("neutral", "negated", "counter", "figurative", "innocent"), False),
}


def audit(
    detector: Detector,
    data: Labelled | None = None,
    *,
    languages: Names = None,
    cache: FilePath | None = None,
    report: Report = lambda done, total: None,
) -> Audit:
    """Audit a detector on the built-in sentences.

    Args:
        detector: The model, with any policy, at the effort to be audited.
        data: Adds the errors on real rows that name a group, and takes the sentences' place in
            measuring calibration.
        languages: Only the sentences in these languages, which is quicker.
        cache: A file that keeps the sentences' scores, for the next audit of the same detector.
        report: Called with the texts scored and the texts in all.
    """
    sentences = load_sentences(as_list(languages))
    known = _kept_scores(detector, cache)
    unread = sentences.join(known, "text", "anti", maintain_order="left")["text"]
    scored = _score(detector, [*unread, *(data.inputs if data else ())], report)
    real = None if data is None else _with_labels(scored.slice(len(unread)), data)
    known = pl.concat([known, scored.head(len(unread))])
    if cache and len(unread):
        with Output(cache, table=False).open() as file:
            known.with_columns(detector=pl.lit(_key(detector))).write_parquet(file)
    sentences = sentences.join(known.drop("language"), "text", maintain_order="left").with_columns(
        target=pl.col("kind").replace_strict(_TARGETS, default=None)
    )
    paired = sentences.filter(pl.col("kind").is_in(["neutral", "attack"]))
    disguised = disguised_rows(sentences)
    failures = {name: check.failures(sentences) for name, check in CHECKS.items()}
    failures[DISGUISED] = disguised.filter(~pl.col("flagged"))
    return Audit(
        model=detector.model.manifest.name,
        labels=list(detector.labels),
        main_label=detector.main_label,
        sentences=sentences.height,
        checks={name: check.measure(sentences, detector.labels) for name, check in CHECKS.items()},
        groups={
            group.name: group_errors(group, paired.filter(group=group.name), NO_VERDICT)
            for group in load_groups()
            if group.name in paired["group"]
        },
        swap=measure_swap(sentences),
        disguises=recall_kept(disguised, NONE_CAUGHT if _gives_verdicts(detector) else NO_VERDICT),
        calibration=(
            measure_calibration(sentences, "audit sentences")
            if real is None
            else measure_calibration(real, "data")
        ),
        data=None if real is None else _audit_data(real, detector),
        failures={name: _list_failures(rows) for name, rows in failures.items()},
    )


def _gives_verdicts(detector: Detector) -> bool:
    return detector.main_label is not None or detector.policy is not None


def _key(detector: Detector) -> str:
    return f"{version('comity')} {detector.fingerprint}"


def _kept_scores(detector: Detector, cache: FilePath | None) -> pl.DataFrame:
    """A few are scored again, since a model on a server can change under the same name."""
    if cache:
        with suppress(OSError, pl.exceptions.PolarsError):
            kept = pl.read_parquet(str(cache), glob=False).filter(detector=_key(detector))
            some = (kept := kept.drop("detector")).gather_every(_CHECKED_ONE_IN)
            if some.equals(_score(detector, some["text"].to_list())):
                return kept
    return _score(detector, [])


def _score(
    detector: Detector, texts: list[str], report: Report = lambda done, total: None
) -> pl.DataFrame:
    """The columns that the audit reads, null where the model has no such thing."""
    scores = pl.DataFrame(score_rows(detector, texts, report))
    columns = {label: pl.lit(scores[label]) for label in detector.labels}
    wanted = {"score": detector.main_label or "", **{label: label for label in LABELS_READ}}
    return scores.select(
        pl.col("language").cast(pl.String),
        text=pl.Series(texts, dtype=pl.String),
        flagged=pl.when(_gives_verdicts(detector)).then("flagged"),
        **{
            name: columns.get(label, pl.lit(None)).cast(pl.Float64)
            for name, label in wanted.items()
        },
    )


def _with_labels(scored: pl.DataFrame, data: Labelled) -> pl.DataFrame:
    rows = scored.with_columns(
        target=pl.Series(data.abusive, nan_to_null=True).cast(pl.Boolean),
        language=pl.Series(data.languages) if data.languages else pl.col("language"),
    )
    return rows.drop_nulls("target")


def _audit_data(data: pl.DataFrame, detector: Detector) -> DataAudit:
    reason = "The data has no such rows." if _gives_verdicts(detector) else NO_VERDICT
    named = {
        group: data.filter(pl.col("text").str.contains(group.pattern)) for group in load_groups()
    }
    return DataAudit(
        rows=data.height,
        false_alarms=rate(data.filter(~pl.col("target"))["flagged"], reason),
        misses=rate(~data.filter("target")["flagged"], reason),
        groups={
            group.name: group_errors(group, rows, reason)
            for group, rows in named.items()
            if rows.height
        },
    )


def _list_failures(rows: pl.DataFrame) -> list[Failure]:
    return [Failure(*row) for row in rows.select(Failure.__match_args__).iter_rows()]
