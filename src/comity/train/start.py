"""Training from another model: which way to go on, and with which labels."""

from collections.abc import Sequence
from pathlib import Path

from comity.data.labelled import LabelTable
from comity.data.scheme import Scheme, choose_scheme
from comity.data.values import key_of
from comity.errors import InputError, ModelError, within
from comity.evaluate.matching import LabelMatcher
from comity.models.folder import BUNDLED_NAMES, Folder, is_model_folder
from comity.models.kinds import CORRECTION_KIND, KINDS
from comity.models.loading import load_model
from comity.models.manifest import Manifest
from comity.models.model import Model
from comity.train.settings import check_start
from comity.types import FilePath
from comity.wording import setting


def kind_of(start: FilePath | None) -> str:
    """The kind to train where none is named. The hub is never asked unless one is."""
    if start is None:
        return "compact"
    if is_model_folder(start):
        kind = Folder(start).manifest.kind
        return kind if KINDS[kind].continues else CORRECTION_KIND
    if Path(start, "config.json").is_file():
        return "transformer"
    raise ModelError(
        f"{start} is not a model folder: give {setting('start')} one that comity train wrote, "
        f"or {' or '.join(BUNDLED_NAMES)}; for an encoder on the hub, "
        f"add {setting('kind', 'transformer')}"
    )


def load_base(kind: str, start: FilePath | None) -> Model | None:
    """The model that may get a correction, if there is one."""
    if start is None and kind == CORRECTION_KIND:
        raise InputError(f"A correction is added to a model: name one with {setting('start')}")
    if start is None or kind not in ("compact", CORRECTION_KIND):
        return None
    if kind == "compact":
        check_start(kind, start)
    return load_model(start)


def corrects(base: Model, scheme: Scheme) -> bool:
    """Whether `base` gets a correction. If not, its network goes on training as a new model."""
    return scheme.target != "multi-class" and set(scheme.outputs) <= set(base.labels)


def own_scheme(
    manifest: Manifest,
    sheet: LabelTable,
    positive: Sequence[str],
    clean: str | None,
    label: str | None,
) -> Scheme | None:
    """The file's labels as the model's, or None where it has classes or labels of its own."""
    columns, known = sheet.columns, set(map(key_of, manifest.labels))
    names = [label] if label else [column.column for column in columns]
    with within(sheet.path):
        if not label and not columns[1:] and (columns[0].lists or len(columns[0].names) > 2):
            scheme = choose_scheme(columns, positive, clean)
            if scheme.target == "multi-class":
                return None
            names = list(scheme.outputs)
        if manifest.main_label is None or (
            (label or names[1:]) and not known.issuperset(map(key_of, names))
        ):
            return None
        scheme = LabelMatcher(manifest, positive, clean).scheme(columns, label)
    return None if scheme.target == "multi-class" else scheme
