"""The bundled weights under other manifests, so that a test need not depend on their scores."""

from dataclasses import replace

from comity.models.folder import Files, Folder, write_folder
from comity.models.manifest import NEVER


def write_variant(folder, **changes):
    bundled = Folder("general")
    contents = {name: bundled.read(name) for name in bundled.names}
    write_folder(folder, Files(replace(bundled.manifest, **changes), contents), "# A variant\n")
    return folder


def write_two_efforts(folder):
    """At "thorough" its encoder reads every text and flags it, and at "fast" it reads none."""
    manifest = Folder("general").manifest
    floors, routing = dict.fromkeys(manifest.languages, (-NEVER, -NEVER)), manifest.routings["fast"]
    blend = [[0, 0, 9, 0, 0, 0]] * len(manifest.outputs)
    routings = {
        "thorough": replace(routing, floors=floors, blend=blend, blends={}, fewest_words=1),
        "fast": replace(routing, floors={}),
    }
    return write_variant(folder, routings=routings)
