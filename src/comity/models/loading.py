"""Put a model together from its files: a kind's runtime, and any parts around it."""

from importlib import import_module

from comity.models.cascade import Cascade
from comity.models.corrected import Corrected
from comity.models.folder import MANIFEST, Files, Folder
from comity.models.kinds import KINDS
from comity.models.kinds.compact import Compact
from comity.models.model import Model
from comity.models.occlusion import Occlusion
from comity.models.translated import TRANSLATION, Translated
from comity.types import FilePath


def load_model(model: FilePath) -> Model:
    """A bundled model by its name, or any model by its path."""
    folder = Folder(model)
    loaded = open_model(folder)
    loaded.folder = folder
    return loaded


def open_model(files: Files) -> Model:
    manifest = files.manifest
    model: Model
    try:
        if manifest.kind == "compact":
            network = Compact.open(files)
            model = Cascade.open(network, files) if manifest.routings else network
        else:
            runtime = import_module(f"comity.models.kinds.{KINDS[manifest.kind].runtime}")
            model = Occlusion(manifest, runtime.load(files))
        if TRANSLATION in files.names:
            model = Translated.open(model, files)
        return Corrected.open(model, files, open_model)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise files.damaged(MANIFEST) from error
