"""The values that training took as positive and negative, kept in the model card's front matter."""

import json
import re
from pathlib import Path

from comity.evaluate.scheme import ABUSIVE, Scheme
from comity.models.folder import CARD

_FRONT_MATTER = re.compile(r"---\npositive: (\[.*\])\nnegative: (\[.*\])\n")


def front_matter(scheme: Scheme) -> str:
    if not scheme.positive:
        return ""
    positive, negative = (
        json.dumps(names, ensure_ascii=False) for names in (scheme.positive, scheme.negative)
    )
    return f"---\npositive: {positive}\nnegative: {negative}\n---\n\n"


def remembered(folder: Path) -> Scheme | None:
    """None where the card is gone or rewritten: the model itself needs no card."""
    try:
        found = _FRONT_MATTER.match((folder / CARD).read_text("utf-8-sig"))
        lists = found.groups() if found else ()
        positive, negative = (tuple(map(str, json.loads(names))) for names in lists)
    except (OSError, ValueError):
        return None
    return Scheme("binary", (ABUSIVE,), None, positive, negative)
