"""What it takes to repeat an experiment: versions, settings, and a hash of each file."""

import hashlib
import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from comity.train.experiment.config import Config

_PACKAGES = (
    "comity numpy numba polars scipy scikit-learn torch transformers tokenizers onnx onnxruntime "
    "lightgbm river gensim"
)


def record_of(config: Path, plan: Config) -> dict[str, object]:
    data = {
        name: asdict(own) | {"sha256": _hashes(map(plan.folder.joinpath, own.files.values()))}
        for name, own in plan.sources.items()
    }
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "platform": platform.platform(),
        "versions": _versions(),
        "config": {"sha256": _hashes([config])},
        "seeds": plan.seeds,
        "metric": plan.metric,
        "data": data,
        "kinds": {
            name: own.all_settings | {"sha256": _hashes(own.files)}
            for name, own in plan.candidates.items()
        },
        "protocols": {name: vars(own) for name, own in plan.protocols.items()},
    }


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _PACKAGES.split():
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def _hashes(paths: Iterable[Path]) -> dict[str, str]:
    """Each under its name and its folder's, which tells apart two models' manifests."""
    found = {}
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            name = f"{path.absolute().parent.name}/{path.name}"
            found[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return found
