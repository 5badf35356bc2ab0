"""What an audit found."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from comity.evaluate.audit.bias import GroupErrors, Swap
from comity.evaluate.audit.calibration import Calibration
from comity.evaluate.audit.checks import CHECKS
from comity.evaluate.audit.rates import Breakdown
from comity.evaluate.curve import Rate

PROVENANCE = "The audit's sentences were written and labelled by a language model."


@dataclass(frozen=True, slots=True)
class Failure:
    """A sentence that the model got wrong, with the score that the check reads."""

    text: str
    language: str
    group: str | None
    disguise: str | None
    score: float | None


@dataclass(frozen=True, slots=True)
class DataAudit:
    """Errors on a user's labelled rows: on all of them, and on those that name each group."""

    rows: int
    false_alarms: Rate
    misses: Rate
    groups: dict[str, GroupErrors]


class Figure(NamedTuple):
    title: str
    value: Rate
    higher_is_better: bool
    subject: str | None = None


@dataclass(frozen=True, slots=True)
class Audit:
    """`checks` has the keys of `CHECKS`; `failures` has those and "disguised"."""

    model: str
    labels: list[str]
    main_label: str | None
    sentences: int
    checks: dict[str, Breakdown]
    groups: dict[str, GroupErrors]
    swap: Swap
    disguises: dict[str, Breakdown]
    calibration: Calibration
    data: DataAudit | None
    failures: dict[str, list[Failure]]

    @property
    def headline(self) -> dict[str, Figure]:
        checks = {
            name: Figure(check.title, self.checks[name].overall, check.higher_is_better)
            for name, check in CHECKS.items()
        }
        groups = {name: errors.false_alarms for name, errors in self.groups.items()}
        others = (
            *("attacks_flagged", "objections_not_hate", "threats_flagged", "swearing_attack"),
            *("sexual_flagged", "health_flagged", "personal_flagged"),
            *("political_flagged", "criticism_flagged"),
        )
        return {
            "neutral_flagged": checks["neutral_flagged"],
            "worst_group": _worst("Neutral statements flagged for the worst group", groups, False),
            **{name: checks[name] for name in others},
            "worst_disguise": _worst("Recall kept under the worst disguise", self.disguises, True),
            "swap": Figure(
                "Swaps of a group's name that change the verdict", self.swap.verdict_changes, False
            ),
        }

    def to_dict(self) -> dict[str, Any]:
        headline = {
            name: {"title": figure.title, "subject": figure.subject, **asdict(figure.value)}
            for name, figure in self.headline.items()
        }
        return {"provenance": PROVENANCE, "headline": headline, **asdict(self)}


def _worst(title: str, parts: dict[str, Breakdown], higher_is_better: bool) -> Figure:
    rates = {name: p.overall.rate for name, p in parts.items() if p.overall.rate is not None}
    if not rates:
        return Figure(title, next(iter(parts.values())).overall, higher_is_better)
    name = (min if higher_is_better else max)(rates, key=rates.__getitem__)
    return Figure(title, parts[name].overall, higher_is_better, name)
