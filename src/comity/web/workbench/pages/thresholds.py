"""The policy: thresholds, chosen on the community's own decisions, and lists of terms."""

from dataclasses import asdict
from typing import Annotated, Literal
from urllib.parse import urlencode

import tomli_w
from fastapi import Form, HTTPException, Response

from comity.detect.policy import Policy
from comity.review.moderation.intake import main_label, threshold
from comity.review.stale import check_unchanged, version
from comity.review.tuning.learning import FEWEST_FOR_A_RATE
from comity.review.tuning.policies import read_rules, set_term
from comity.review.tuning.tradeoffs import sample_outcome, tradeoff
from comity.web.workbench.context import Admin, Link, Moderator, Seen, page_router
from comity.web.workbench.serving import changing_policy, keep_current, learnt_by

router = page_router()
LINKS = (
    Link("Improve", "Thresholds", "/thresholds", "moderator"),
    Link("Improve", "Terms", "/terms", "moderator"),
)


@router.get("/thresholds")
def page(ctx: Moderator, label: str = "") -> Response:
    job, detector = keep_current(ctx), ctx.live.detector
    if (label := label or main_label(detector)) not in detector.labels:
        raise HTTPException(404, "The model has no such label")
    learnt = learnt_by(ctx, ctx.live.model)
    taught_until = learnt.result["last_decision"] if learnt else 0
    curve = tradeoff(ctx.store, detector, label, taught_until)
    languages = (detector.policy or Policy()).languages
    return ctx.page(
        "thresholds.html",
        job=job,
        label=label,
        cuts={each: threshold(detector, each) for each in detector.labels},
        overrides={tag: table[label] for tag, table in languages.items() if label in table},
        curve=asdict(curve),
        learnt=learnt,
        sample=sample_outcome(ctx.store, taught_until),
        fewest=FEWEST_FOR_A_RATE,
    )


@router.post("/thresholds")
def save(
    ctx: Admin,
    label: Annotated[str, Form()],
    cut: Annotated[int, Form(ge=1, le=99)],
    off: Annotated[bool, Form()] = False,
    seen: Seen = "",
) -> Response:
    with changing_policy(ctx) as rules:
        if label in ctx.live.detector.labels:
            check_unchanged(seen, version(threshold(ctx.live.detector, label)), "this threshold")
        rules.setdefault("thresholds", {})[label] = False if off else cut / 100
    effect = "no longer flags a comment by itself" if off else f"now flags a comment from {cut}%"
    path = "/thresholds?" + urlencode({"label": label})
    return ctx.redirect(path, f"Saved. {label.capitalize()} {effect}.")


@router.get("/thresholds/policy.toml")
def download(ctx: Admin) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="policy.toml"'}
    return Response(tomli_w.dumps(read_rules(ctx.live.policy)), 200, headers, "application/toml")


@router.get("/terms")
def terms(ctx: Moderator) -> Response:
    job = keep_current(ctx)
    return ctx.page("terms.html", job=job, policy=ctx.live.detector.policy or Policy())


@router.post("/terms")
def change_term(
    ctx: Moderator,
    term: Annotated[str, Form()],
    action: Annotated[Literal["allow", "block", "forget"], Form()],
) -> Response:
    with changing_policy(ctx) as rules:
        set_term(rules, term, action)
    return ctx.redirect("/terms", "Saved.")
