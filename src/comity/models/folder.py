"""Read and write model folders. They hold JSON, Markdown, safetensors and ONNX, and run no code."""

import hashlib
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from comity.errors import InputError, ModelError
from comity.models.kinds import KINDS
from comity.models.manifest import FORMAT, Manifest

MANIFEST, CARD, WEIGHTS = "manifest.json", "README.md", "weights.safetensors"
ENCODER, WINDOW_ENCODER, TOKENIZER = "encoder.onnx", "reader.onnx", "tokenizer.json"
ENCODER_STAGES, CORRECTION = (ENCODER, "encoder-2.onnx", "encoder-3.onnx"), "correction.safetensors"
BUNDLED = Path(__file__).with_name("bundled")
BUNDLED_NAMES = ("general", "open")


class Files:
    """A model's manifest and the contents of its other files, in memory."""

    def __init__(self, manifest: Manifest, contents: Mapping[str, bytes]) -> None:
        self.manifest, self._contents, self.names = manifest, contents, tuple(contents)
        self.path = Path(manifest.name)

    def read(self, name: str) -> bytes:
        return self._contents[name]

    def under(self, prefix: str) -> dict[str, bytes]:
        """The files of a part, by their names without its prefix."""
        own = [name for name in self.names if name.startswith(prefix)]
        return {name.removeprefix(prefix): self.read(name) for name in own}

    def damaged(self, name: str) -> ModelError:
        return ModelError(
            f"{self.path / name} is missing or damaged: copy the model folder again, or retrain it"
        )


class Folder(Files):
    """A bundled model by its name, or any model by its path."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.path = BUNDLED / model if model in BUNDLED_NAMES else Path(model).absolute()
        self.reference = str(model if model in BUNDLED_NAMES else self.path)
        if not (self.path / MANIFEST).is_file():
            raise ModelError(
                f"{model} is not a model folder, for it has no {MANIFEST}: "
                f"name a folder that comity train wrote, or one of {', '.join(BUNDLED_NAMES)}"
            )
        try:
            written = (self.path / MANIFEST).read_bytes()
            fields = json.loads(written)
            version, kind = fields.pop("format"), fields["kind"]
            if version not in range(1, FORMAT + 1) or kind not in KINDS:
                raise ModelError(
                    f"{self.path} is a {kind} model in format {version}, "
                    "which this version cannot read: upgrade Comity"
                )
            self._checksums: dict[str, int] = dict(fields.pop("checksums"))
            self.manifest = Manifest.of(fields)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise self.damaged(MANIFEST) from error
        self.names, self.fingerprint = tuple(self._checksums), hashlib.sha256(written).hexdigest()
        for name in self.names:
            if Path(name).name != name or not (self.path / name).is_file():
                raise self.damaged(name)

    def read(self, name: str) -> bytes:
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise self.damaged(name) from error
        if zlib.crc32(content) != self._checksums.get(name):
            raise self.damaged(name)
        return content


def is_model_folder(model: str | os.PathLike[str]) -> bool:
    return model in BUNDLED_NAMES or Path(model, MANIFEST).is_file()


def check_target(path: Path) -> None:
    """Refuse, before any training, a place where a model folder cannot go."""
    try:
        names = {entry.name for entry in path.iterdir()} if path.exists() else set()
        nearest = next((above for above in path.resolve().parents if above.exists()), path)
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({error.strerror}): choose another folder"
        ) from error
    if names and not names <= _own_files(path):
        raise InputError(f"{path} holds other files than a model's: choose a new or empty folder")


def _own_files(path: Path) -> set[str]:
    try:
        return {MANIFEST, CARD, *json.loads((path / MANIFEST).read_bytes())["checksums"]}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def write_folder(path: Path, files: Files, card: str) -> None:
    contents = {name: files.read(name) for name in files.names}
    checksums = {name: zlib.crc32(content) for name, content in contents.items()}
    fields = {"format": FORMAT, **asdict(files.manifest), "checksums": checksums}
    contents[MANIFEST] = (json.dumps(fields, indent=1, ensure_ascii=False) + "\n").encode()
    contents[CARD] = card.encode()
    with drafting(path) as draft:
        for name, content in contents.items():
            (draft / name).write_bytes(content)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A folder to fill. It appears at `path` whole or not at all, and replaces only a model."""
    check_target(path)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        if path.exists():
            shutil.move(path, Path(scratch, "old"))
        draft.rename(path)
