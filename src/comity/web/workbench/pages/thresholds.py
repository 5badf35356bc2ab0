"""The policy: thresholds, chosen on the community's own decisions, and lists of terms."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import urlencode

import tomli_w
from fastapi import Form, HTTPException, Query, Response

from comity.detect.policy import Policy
from comity.detect.policy_files import read_rules
from comity.review.moderation.intake import main_label, threshold
from comity.review.stale import check_unchanged, version
from comity.review.tuning.learning import FEWEST_FOR_A_RATE
from comity.review.tuning.policies import set_term, set_threshold
from comity.review.tuning.tradeoffs import Tradeoff, recent_languages, sample_outcome, tradeoff
from comity.review.tuning.verdicts import reached_by
from comity.web.workbench.context import Admin, Field, Link, Moderator, Seen, page_router
from comity.web.workbench.serving import changing_policy, keep_current, learnt_by
from comity.wording import counted

if TYPE_CHECKING:
    from comity.evaluate.curve import Measure

router = page_router()
LINKS = (
    Link("Improve", "Thresholds", "/thresholds", "moderator"),
    Link("Improve", "Terms", "/terms", "moderator"),
)


@router.get("/thresholds")
def page(
    ctx: Moderator,
    label: str = "",
    language: str = "",
    aim: Literal["false_alarms", "precision", "recall", "share"] = "false_alarms",
    percent: Annotated[float | None, Query(ge=0.01, le=99.99)] = None,
) -> Response:
    job, detector = keep_current(ctx), ctx.live.detector
    if (label := label or main_label(detector)) not in detector.labels:
        raise HTTPException(404, "The model has no such label")
    tags = {part for tag in detector.model.manifest.languages for part in (tag, tag.split("-")[0])}
    if language and language not in tags:
        raise HTTPException(404, "The model has no such language")
    learnt = learnt_by(ctx, ctx.live.model)
    taught_until = learnt.result["last_decision"] if learnt else 0
    found = tradeoff(ctx.store, detector, label, taught_until, language)
    tables = (detector.policy or Policy()).languages
    suggested, advice = _suggest(found, aim, percent) if percent else (None, "")
    return ctx.page(
        "thresholds.html",
        job=job,
        label=label,
        language=language,
        languages=dict.fromkeys(filter(None, [*recent_languages(ctx.store), *tables, language])),
        also=sorted({*reached_by(detector, label, language)} - {language}) if language else [],
        cuts={each: threshold(detector, each, language) for each in detector.labels},
        overrides=[tag for tag, table in tables.items() if label in table],
        curve={"points": list(map(asdict, found.curve.points())), **asdict(found)},
        aim=aim,
        percent=percent,
        suggested=suggested,
        advice=advice,
        learnt=learnt,
        sample=sample_outcome(ctx.store, taught_until),
        fewest=FEWEST_FOR_A_RATE,
    )


@router.post("/thresholds")
def save(
    ctx: Admin,
    label: Field,
    cut: Annotated[int, Form(ge=1, le=99)],
    language: Field = "",
    off: Annotated[bool, Form()] = False,
    inherit: Annotated[bool, Form()] = False,
    seen: Seen = "",
) -> Response:
    with changing_policy(ctx) as rules:
        if label in (detector := ctx.live.detector).labels:
            check_unchanged(seen, version(threshold(detector, label, language)), "this threshold")
        set_threshold(rules, label, None if inherit else False if off else cut / 100, language)
    effect = "no longer flags a comment by itself" if off else f"now flags a comment from {cut}%"
    effect = "has no threshold of its own" if inherit else effect
    path = "/thresholds?" + urlencode({"label": label, "language": language})
    where = " in this language" if language else ""
    return ctx.redirect(path, f"Saved. {label.capitalize()} {effect}{where}.")


def _suggest(found: Tradeoff, measure: "Measure", percent: float) -> tuple[float | None, str]:
    """The threshold that `comity tune` would choose, and what to say of it."""
    from comity.evaluate.curve import Aim

    aim, curve = Aim(measure, percent / 100), found.curve
    if (count := aim.evidence(curve)) < aim.fewest:
        needed = counted(aim.fewest, aim.counts.replace("row", "comment"))
        return None, f"Too few to say: {aim} takes {needed}, and there are {count:,}."
    if (at := aim.choose(curve)) is None:
        return None, f"No threshold gives {aim}."
    return curve.cuts[at], f"{curve.cuts[at]:.0%} gives {aim}. It is on the slider, and not saved."


@router.get("/thresholds/policy.toml")
def download(ctx: Admin) -> Response:
    rules = tomli_w.dumps(read_rules(ctx.live.policy))
    return ctx.download("policy.toml", rules, "application/toml")


@router.get("/terms")
def terms(ctx: Moderator) -> Response:
    job = keep_current(ctx)
    return ctx.page("terms.html", job=job, policy=ctx.live.detector.policy or Policy())


@router.post("/terms")
def change_term(
    ctx: Moderator,
    term: Field,
    action: Annotated[Literal["allow", "block", "forget"], Form()],
) -> Response:
    with changing_policy(ctx) as rules:
        set_term(rules, term, action)
    return ctx.redirect("/terms", "Saved.")
