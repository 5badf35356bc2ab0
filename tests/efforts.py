"""A model whose two efforts differ plainly, whatever the bundled weights are."""

from dataclasses import replace

from comity.models.folder import Files, Folder, write_folder
from comity.models.manifest import NEVER


def write_two_efforts(folder):
    """At "thorough" its encoder reads every text and flags it, and at "fast" it reads none."""
    bundled = Folder("general")
    manifest, routing = bundled.manifest, bundled.manifest.routings["fast"]
    floors = {tag: [-NEVER, -NEVER] for tag in manifest.languages}
    blend = [[0.0, 0.0, 9.0]] * len(manifest.outputs)
    routings = {
        "thorough": replace(routing, floors=floors, blend=blend, blends={}),
        "fast": replace(routing, floors={}),
    }
    contents = {name: bundled.read(name) for name in bundled.names}
    write_folder(folder, Files(replace(manifest, routings=routings), contents), "# Two efforts\n")
    return folder
