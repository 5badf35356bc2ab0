"""A language model's label for each item, which is a suggestion and never a rating."""

import sqlalchemy as sa

from comity.arrays import softmax
from comity.models.kinds.llm import Judge, Prompt
from comity.review.annotation.items import MODEL_LABEL, MODEL_NAME, MODEL_PROBABILITY
from comity.review.annotation.projects import Project, load
from comity.review.annotation.schema import posts
from comity.review.annotation.scheme import Scheme
from comity.review.store import Store
from comity.types import Report

_ITEMS_A_STEP = 64


def guideline_of(scheme: Scheme) -> str:
    """What the annotators are shown."""
    lines = [f'"{label}": {meaning}' for label, meaning in scheme.labels.items()]
    for question in scheme.questions.values():
        if question.only_if_abusive:
            lines += [f"- {name}: {meaning}" for name, meaning in question.options.items()]
    for step in scheme.guide:
        answers = step.yes and f"If so: {step.yes}", step.no and f"If not: {step.no}"
        lines.append(" ".join(filter(None, (step.ask, *answers))))
    return "\n".join(lines)


def prelabel(
    store: Store,
    project: Project,
    model: str,
    logprobs: bool = True,
    report: Report = lambda done, total: None,
) -> int:
    """Label the open items that this model has not yet, and give their number."""
    scheme, labels = project.scheme, list(project.scheme.labels)
    judge = Judge(Prompt(model, guideline_of(scheme), logprobs=logprobs), labels, scheme.clean)
    judge.check()
    with store.read() as db:
        items = load(db, project, posts.c.state == "open")
    wanted = [number for number, item in items.items() if item.extra.get(MODEL_NAME) != model]
    for at in range(0, len(wanted), _ITEMS_A_STEP):
        report(at, len(wanted))
        numbers = wanted[at : at + _ITEMS_A_STEP]
        chances = softmax(judge([items[number].text for number in numbers]))
        with store.write() as db:
            # Read again, since erasing may have changed or deleted an item meanwhile.
            query = sa.select(posts).where(
                posts.c.project_id == project.id, posts.c.id.in_(numbers)
            )
            for row in db.execute(query).all():
                own = chances[numbers.index(row.id)]
                found = {
                    MODEL_LABEL: labels[own.argmax()],
                    MODEL_PROBABILITY: f"{own.max():.2f}",
                    MODEL_NAME: model,
                }
                db.execute(
                    posts.update().where(posts.c.id == row.id).values(extra=row.extra | found)
                )
    return len(wanted)
