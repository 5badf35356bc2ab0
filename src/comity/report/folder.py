"""A folder of results: a page, its tables, and a summary that lists them."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import polars.selectors as cs

from comity.errors import InputError
from comity.tables import Output, write_table
from comity.wording import setting

FORMAT = 1
_RECORD = ".comity-files"


class ResultFolder:
    """Refuses at once a place that cannot be written. `name` is that of the page and summary."""

    def __init__(self, path: Path, name: str, inputs: Iterable[Path | None] = ()) -> None:
        self.path, self.page, self._summary = path, path / f"{name}.html", path / f"{name}.json"
        self._inputs = [source for source in inputs if source and source.exists()]
        parent = next(place for place in (path, *path.absolute().parents) if place.exists())
        if not parent.is_dir():
            raise InputError(f"{parent} is a file; give {setting('output')} a folder")
        Output(parent / self.page.name, table=False)
        self._check_are_ours([self.page.name, self._summary.name])

    def write(
        self, html: str, tables: Mapping[str, pl.DataFrame], summary: Mapping[str, object]
    ) -> None:
        """The files are all written before any replaces an old one.

        An earlier run's other tables go, since they could hold names that this run hides.
        """
        files = {f"{name}.csv": table for name, table in tables.items()}
        listed = json.dumps({"format": FORMAT, **summary, "tables": list(files)}, indent=1)
        texts = {self.page.name: html, self._summary.name: listed}
        self._check_are_ours([*files, *texts])
        self.path.mkdir(parents=True, exist_ok=True)
        outputs = [Output(self.path / name, self._inputs, table=False) for name in files | texts]
        with outputs[-1].reporting(), TemporaryDirectory(".part", ".comity-", self.path) as drafts:
            for name, table in files.items():
                write_table(_plain(table), Path(drafts, name))
            for name, text in texts.items():
                Path(drafts, name).write_bytes(text.encode())
            for name in self._earlier() - files.keys() - texts.keys():
                if not any(map(self.path.joinpath(name).samefile, self._inputs)):
                    (self.path / name).unlink()
            for output in outputs:
                with suppress(FileNotFoundError):
                    shutil.copymode(output.path, Path(drafts, output.path.name))
                Path(drafts, output.path.name).replace(output.path)

    def _check_are_ours(self, names: Iterable[str]) -> None:
        earlier = self._earlier()
        for path in (self.path / name for name in names if name not in earlier):
            if path.exists():
                Output(path, self._inputs, table=False)
                raise _not_ours(path)

    def _earlier(self) -> set[str]:
        """The files that the last run wrote."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            listed = json.loads(self._summary.read_bytes())["tables"]
            tables = {path.name for path in self.path.glob("*.csv")}.intersection(listed)
            return {*tables, self.page.name, self._summary.name}
        return set()


def claim(folder: Path, names: Sequence[str], dry_run: bool = False) -> None:
    """Before writing these files: refuse any that Comity did not write, and record them."""
    record = folder / _RECORD
    try:
        ours = record.read_text("utf-8", "replace").splitlines() if record.exists() else []
        for name in names:
            if name not in ours and (folder / name).exists():
                raise _not_ours(folder / name)
        if not dry_run:
            folder.mkdir(parents=True, exist_ok=True)
            record.write_text("\n".join(dict.fromkeys([*ours, *names])) + "\n", "utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write {folder} ({error.strerror}): choose another folder"
        ) from None


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} would be replaced, and Comity has no record of writing it; "
        f"move it, or give {setting('output')} another folder"
    )


def _plain(table: pl.DataFrame) -> pl.DataFrame:
    return table.drop(cs.nested(), cs.by_name("index", require_all=False)).with_columns(
        cs.float().round_sig_figs(6),
        cs.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"),
        cs.duration().dt.total_seconds(fractional=True),
    )
