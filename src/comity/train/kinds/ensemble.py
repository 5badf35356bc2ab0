"""Fit the `ensemble` kind: train each member, and weigh them on the held-out rows."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from comity.arrays import Doubles, Floats
from comity.data.labelled import Labelled
from comity.detect.detector import Detector
from comity.errors import InputError
from comity.evaluate.calibration import fit_logistic, fit_softmax
from comity.evaluate.measure import measure
from comity.models.kinds.ensemble import MEMBER_FILE, MEMBERS, member_logits
from comity.report.markdown import table
from comity.train.fitting import TrainingRun, fit_model
from comity.train.progress import stage
from comity.train.settings import check_seed, check_start, settings_of
from comity.wording import setting

_RIDGE = 10.0  # Toward equal weights, which few held-out rows should not move far.
_SEVERAL_TERMS = "Its members have different terms, and all of them apply."


class Member(NamedTuple):
    kind: str
    settings: dict[str, Any]
    seed: int | None
    start: str | None


@dataclass(frozen=True)
class Settings:
    """A member is a kind's name, or a table of `kind`, any `seed` and `from`, and its settings."""

    members: tuple[str | dict[str, Any], ...] = ("trees", "compact")
    method: Literal["weighted", "average", "vote"] = "weighted"

    def __post_init__(self) -> None:
        if len(self.chosen()) < 2:
            raise InputError(
                "An ensemble needs two members: "
                f"give {setting('settings', {'members': ['compact', 'linear']})}"
            )

    def chosen(self) -> list[Member]:
        return [_member({"kind": each} if isinstance(each, str) else each) for each in self.members]

    @property
    def columns(self) -> tuple[str, ...]:
        settings = (settings_of(member.kind, member.settings) for member in self.chosen())
        return tuple(
            dict.fromkeys(name for own in settings for name in getattr(own, "columns", ()))
        )


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    members, models, terms = settings.chosen(), [], set()
    files: dict[str, bytes] = {}

    for before, member in enumerate(members):
        repeats = [earlier.kind for earlier in members[:before]].count(member.kind)
        fitted = fit_model(
            job.training,
            job.held,
            member.kind,
            member.settings,
            seed=(job.seed + repeats) % 2**32 if member.seed is None else member.seed,
            start=member.start,
            report=stage(job.report, before, before + 1, len(members)),
        )
        manifest = replace(fitted.model.manifest, long_text=None)  # The ensemble cuts those up.
        models.append(fitted.model.with_manifest(manifest))
        files |= {MEMBER_FILE.format(before + 1, k): v for k, v in fitted.contents.items()}
        for title, body in fitted.sections.items():
            job.sections[f"Member {before + 1}, {member.kind}: {title.lower()}"] = body
        if "Terms" in fitted.sections:
            terms.add(fitted.sections["Terms"])
    if terms:
        job.sections["Terms"] = terms.pop() if len(terms) == 1 else _SEVERAL_TERMS

    weights = np.full(len(models), 1 / len(models))
    if settings.method == "weighted" and job.held.texts:
        weights = _weigh(member_logits(models, job.held.inputs), job.held)
    saved = {
        "method": settings.method,
        "weights": weights.round(4).tolist(),
        "members": [asdict(model.manifest) for model in models],
    }
    rows = []
    for number, (model, weight) in enumerate(zip(models, weights.tolist(), strict=True), 1):
        score = measure(Detector(model), job.held).macro_f1 if job.held.texts else None
        rows.append((f"{number}, {model.manifest.kind}", weight, score))
    job.sections["Members"] = table(("Member", "Weight", "Held-out macro-F1"), rows)
    return files | {MEMBERS: json.dumps(saved, indent=1).encode()}


def _member(given: dict[str, Any]) -> Member:
    settings = dict(given)
    kind, seed, start = (settings.pop(name, None) for name in ("kind", "seed", "from"))
    if not isinstance(kind, str) or kind == "ensemble":
        raise InputError(f'The member {given} needs a kind, other than ensemble: add kind="linear"')
    if seed is not None:
        check_seed(seed)
    settings_of(kind, settings)
    start = None if start is None else str(start)
    check_start(kind, start)
    return Member(kind, settings, seed, start)


def _weigh(logits: Floats, held: Labelled) -> Doubles:
    """A logistic regression on the members' logits. One that would count against is dropped."""
    features = np.moveaxis(logits, 0, 2).astype(float)
    known, weights = ~np.isnan(held.targets), np.zeros(len(logits))
    used = np.ones(len(logits), bool)
    while True:
        own, equal = features[:, :, used], 1 / used.sum()
        if held.scheme.target == "multi-class":
            weights[used] = fit_softmax(own, held.targets.astype(float), None, _RIDGE, equal)
        else:
            weights[used] = fit_logistic(own[known], held.targets[known], None, _RIDGE, equal)
        if used.sum() == 1:
            return used.astype(float)
        if weights[used].min() > 0:
            return np.asarray(weights / weights.sum())
        worst = np.where(used, weights, np.inf).argmin()
        used[worst], weights[worst] = False, 0
