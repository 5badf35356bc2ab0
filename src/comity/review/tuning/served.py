"""The options with which the server was last started, so that an import can score as it does."""

from pathlib import Path
from typing import Any

from comity.models.folder import BUNDLED_NAMES
from comity.review.store import Store, get_setting, set_setting

_NAME = "served_with"


def note(store: Store, model: str, policy: Path | None, effort: str) -> None:
    model = model if model in BUNDLED_NAMES else str(Path(model).absolute())
    options = {"model": model, "policy": policy and str(policy.absolute()), "effort": effort}
    with store.write() as db:
        set_setting(db, _NAME, options)


def options(store: Store) -> dict[str, Any]:
    with store.read() as db:
        noted: dict[str, Any] = get_setting(db, _NAME, {})
    return noted | ({"policy": Path(noted["policy"])} if noted.get("policy") else {})
