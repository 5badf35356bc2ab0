"""A runtime for each kind. All but `compact` have `load(files)`, which gives a `Scorer`."""

from importlib import import_module

from comity.models.folder import MANIFEST, Files
from comity.models.model import Model

_RUNTIMES = {"stream": "linear"} | dict.fromkeys(
    ("char-cnn", "word-cnn", "bilstm", "transformer"), "neural"
)


def open_model(files: Files) -> Model:
    kind = files.manifest.kind
    runtime = import_module(f"{__name__}.{_RUNTIMES.get(kind, kind)}")
    try:
        if kind == "compact":
            model: Model = runtime.Compact.open(files)
            return model
        from comity.models.whole import WholeTexts

        return WholeTexts(files.manifest, runtime.load(files))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise files.damaged(MANIFEST) from error
