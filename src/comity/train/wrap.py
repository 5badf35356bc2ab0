"""Make a model folder of a ready classifier, with no labelled rows."""

from collections.abc import Mapping
from pathlib import Path

from comity.evaluate.labelled import FilePath
from comity.evaluate.scheme import ABUSIVE
from comity.models.folder import Files, check_target, write_folder
from comity.models.manifest import Calibration, Manifest
from comity.train.neural.ready import Ready
from comity.train.settings import settings_of
from comity.types import LABELS

_CARD = """# {name}

{account}

Its scores are its own: they were neither calibrated nor measured. To do both, give `comity train`
a labelled table and `--set wrap=true`.
"""


def wrap(start: FilePath | None, output: FilePath, settings: Mapping[str, object] = {}) -> Path:
    """The model has each of our labels that the classifier has, and any that `labels` adds."""
    chosen = settings_of("transformer", {**settings, "wrap": True})
    check_target(Path(output))
    ready = Ready(None if start is None else str(start), chosen, chosen.labels)
    outputs = list(dict.fromkeys([ABUSIVE, *filter(ready.columns, LABELS), *chosen.labels]))
    contents, account = ready.export(outputs, bool(chosen.int8))
    manifest = Manifest(
        name=ready.source.name.rpartition("/")[2],
        target="binary" if len(outputs) == 1 else "multi-label",
        outputs=outputs,
        main_label=ABUSIVE,
        always=outputs,
        calibration=Calibration([1.0] * len(outputs), [0.0] * len(outputs)),
        kind="transformer",
    )
    card = _CARD.format(name=manifest.name, account=account)
    write_folder(Path(output), Files(manifest, contents), card)
    return Path(output)
