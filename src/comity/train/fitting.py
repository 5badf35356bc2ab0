"""From labelled rows to a calibrated model in memory, for any kind."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from comity.data.labelled import Labelled
from comity.data.scheme import Scheme
from comity.models.folder import Files, Folder
from comity.models.kinds import KINDS
from comity.models.loading import open_model
from comity.models.manifest import Calibration, Manifest
from comity.models.model import Model
from comity.report.terms import terms_of
from comity.text import shown
from comity.text.normalise import normalise
from comity.train.calibration import calibrated, usual_threshold
from comity.train.dataset import main_label
from comity.train.settings import check_start, settings_of, trainer_of
from comity.types import UNKNOWN_LANGUAGE, Report

_LONG_TEXT, _SAMPLE = 200, 2000  # In words, and in texts.


@dataclass(frozen=True)
class TrainingRun:
    """What every kind's trainer is given.

    `held` rows may stop training early or weigh an ensemble, and there may be none. `start` is the
    model or encoder to go on from. A trainer adds to `sections`, by heading, any Markdown that
    belongs in the model's card.
    """

    training: Labelled
    held: Labelled
    manifest: Manifest
    seed: int = 0
    start: str | None = None
    report: Report = lambda done, total: None
    sections: dict[str, str] = field(default_factory=dict)

    def inherit_terms(self, base: Folder) -> None:
        self.sections["Terms"] = f"{terms_of(base)} This model is built on `{base.manifest.name}`."


@dataclass(frozen=True)
class Fitted:
    """`contents` are the model's files but for its manifest; the rest is for its card."""

    model: Model
    contents: Mapping[str, bytes]
    settings: Mapping[str, object]
    sections: Mapping[str, str]


def fit_model(
    training: Labelled,
    held: Labelled,
    kind: str = "compact",
    settings: Mapping[str, object] = {},
    *,
    seed: int = 0,
    start: str | None = None,
    name: str = "model",
    report: Report = lambda done, total: None,
) -> Fitted:
    """The `held` rows, if any, set the calibration and the threshold."""
    trainer, chosen = trainer_of(kind), settings_of(kind, settings)
    check_start(kind, start)
    if kind != "compact":  # The others are handed strings, in scoring too.
        training, held = (
            replace(rows, texts=shown.strings(rows.texts, shown.bare(rows.texts)))
            for rows in (training, held)
        )
    job = TrainingRun(training, held, manifest_of(name, kind, training), seed, start, report)
    contents = trainer.fit(job, chosen)
    model = finished(open_model(Files(job.manifest, contents)), job)
    return Fitted(model, contents, asdict(chosen), job.sections)


def finished(model: Model, job: TrainingRun) -> Model:
    """Calibrated, and told which texts are far longer than those that it learnt from."""
    model = calibrated(model, job.held) if job.held.texts else model
    if (kind := KINDS.get(model.manifest.kind)) and kind.windowed:
        return model
    sample = job.training.texts[:: len(job.training.texts) // _SAMPLE + 1]
    usual = int(np.quantile(np.diff(normalise(sample).firsts), 0.95))
    return model.with_manifest(replace(model.manifest, long_text=max(usual, _LONG_TEXT)))


def manifest_of(name: str, kind: str, data: Labelled) -> Manifest:
    spoken = set(data.languages or ()) if kind == "compact" else set()  # Only it tells them apart.
    languages = [UNKNOWN_LANGUAGE, *sorted(spoken - {UNKNOWN_LANGUAGE})]
    manifest = plain_manifest(name, kind, data.scheme)
    return replace(manifest, languages=languages, threshold=usual_threshold(data.abusive))


def plain_manifest(name: str, kind: str, scheme: Scheme) -> Manifest:
    """Of a model that scores every label in any language, and is not calibrated."""
    size = len(scheme.outputs)
    manifest = Manifest(
        name=name,
        target=scheme.target,
        outputs=list(scheme.outputs),
        main_label=main_label(scheme),
        always=[],
        calibration=Calibration([1.0] * size, [0.0] * size),
        clean_class=scheme.clean_class,
        positive=list(scheme.positive),
        negative=list(scheme.negative),
        kind=kind,
    )
    return replace(manifest, always=list(manifest.labels))
