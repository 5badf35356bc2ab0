"""A model's terms of use, for whatever names the model."""

import re
from pathlib import Path
from typing import Protocol

_NOT_STATED = "Its card states no terms."


class _Folder(Protocol):
    path: Path


def terms_of(folder: _Folder | None) -> str:
    """The first sentence under "Terms" in a model's card. An adapted model has its base's."""
    try:
        card = (folder.path / "README.md").read_text("utf-8", "replace") if folder else ""
    except OSError:
        return _NOT_STATED
    found = re.search(r"^## Terms\s+([^#].{0,500}?\.)\**(?:\s|$)", card, re.M | re.S)
    if not found:
        return _NOT_STATED
    return " ".join(re.sub(r"\*|\[|\]\(.*?\)", "", found[1]).split())
