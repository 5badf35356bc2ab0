"""One kind of model with its settings, as an experiment trains it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from comity.data.labelled import Labelled, as_list
from comity.errors import InputError
from comity.models.folder import BUNDLED, BUNDLED_NAMES, MANIFEST
from comity.report.terms import terms_of
from comity.train.correction.reading import read_rows
from comity.train.correction.run import correct
from comity.train.fitting import Fitted, fit_model
from comity.train.kinds import online
from comity.train.settings import build_settings, check_start, map_files, settings_of
from comity.train.start import corrects, load_base
from comity.train.translation import Preparation, split_name
from comity.types import Report


@dataclass(frozen=True)
class Candidate:
    """`origin` tells apart the versions of the `files` that it reads."""

    kind: str
    settings: Mapping[str, Any]
    start: str | None = None
    preparation: Preparation = Preparation()  # noqa: RUF009 (it is frozen)
    origin: tuple[object, ...] = ()
    files: tuple[Path, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, name: str, given: Mapping[str, Any], folder: Path) -> "Candidate":
        files: list[Path] = []
        settings = map_files(given, partial(_located, folder, files))
        kind, start = str(settings.pop("kind", name)), settings.pop("from", None)
        translators = tuple(as_list(settings.pop("translate", None)))
        preparation = Preparation(settings.pop("augment", False), translators)
        if not isinstance(start, str | None):
            raise InputError(f"in kinds.{name}, from must be a name")
        preparation.check_fresh(kind, start)
        _checked(kind, settings)
        check_start(kind, start)
        origin = tuple((file.name, file.stat().st_mtime) for file in files)
        return cls(kind, settings, start, preparation, origin, tuple(files))

    @property
    def columns(self) -> tuple[str, ...]:
        """The numeric columns that it reads beside the text."""
        return getattr(_checked(self.kind, self.settings), "columns", ())

    @property
    def all_settings(self) -> dict[str, object]:
        """With the defaults of those that were not given."""
        own = asdict(_checked(self.kind, self.settings))
        return {"kind": self.kind, "from": self.start, **self.preparation.settings, **own}

    def fit(self, training: Labelled, held: Labelled, seed: int, report: Report) -> Fitted:
        base = None if self.kind in online.ONLINE_KINDS else load_base(self.kind, self.start)
        if base and base.folder and corrects(base, training.scheme):
            rows = self.preparation.noised(training, seed)
            (model,) = correct(
                base, rows, read_rows(base, rows), seed, self.settings, report=report
            )
            contents = {name: base.folder.read(name) for name in base.folder.names} | model.saved()
            always = list(dict.fromkeys([*model.manifest.always, *training.scheme.outputs]))
            manifest, sections = (
                replace(model.manifest, always=always),
                {"Terms": terms_of(base.folder)},
            )
            return Fitted(model.with_manifest(manifest), contents, {}, sections)
        fit: Callable[..., Fitted] = partial(fit_model, start=self.start)
        if self.kind in online.ONLINE_KINDS:
            fit = online.fit_online
        fit = partial(fit, kind=self.kind, settings=self.settings, seed=seed, report=report)
        return self.preparation.fit(training, held, seed, report, fit)


def _located(folder: Path, found: list[Path], key: str, given: str) -> str:
    """A file's path from `folder`. What it holds is added to `found`."""
    if given in BUNDLED_NAMES:
        found.append(BUNDLED / given / MANIFEST)  # It has the checksums of the rest.
        return given
    name = split_name(given)[0] if key == "translate" else given
    if not (path := folder / name).exists():  # A name on the hub, or else a mistake.
        return given
    found += sorted(path.iterdir()) if path.is_dir() else [path]
    return str(path) + given.removeprefix(name)


def _checked(kind: str, settings: Mapping[str, Any]) -> Any:
    if kind in online.ONLINE_KINDS:
        return build_settings(online.Settings, kind, settings)
    return settings_of(kind, settings)
