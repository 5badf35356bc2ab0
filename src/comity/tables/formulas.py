"""The apostrophe that keeps a spreadsheet from running a cell of a CSV or TSV file."""

import polars as pl

_CELL = pl.first()
_FORMULA = r"[\t\r\n]*[=+\-@]"
_HARMLESS = r"^[+-]([.,]?[0-9][0-9., ]*([eE][+-]?[0-9]+)?%?)?$"
_WOULD_RUN = _CELL.str.contains(f"^{_FORMULA}") & ~_CELL.str.contains(_HARMLESS)
_LOOKS_GUARDED = _CELL.str.contains(f"^'+{_FORMULA}")


def guarded(cells: pl.Series) -> pl.Series:
    return _changed(cells, _WOULD_RUN, "'" + _CELL)


def unguarded(cells: pl.Series) -> pl.Series:
    """A column with a bare formula in it was never guarded, so its apostrophes are its own."""
    return _changed(cells, _LOOKS_GUARDED & ~_WOULD_RUN.any(), _CELL.str.slice(1))


def doubled(cells: pl.Series) -> pl.Series:
    """With one apostrophe more wherever `unguarded` would take a cell's own for a guard."""
    return _changed(cells, _LOOKS_GUARDED, "'" + _CELL)


def _changed(cells: pl.Series, where: pl.Expr, to: pl.Expr) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    changed = cells.to_frame("cell").select(pl.when(where).then(to).otherwise(_CELL))
    return changed.to_series().alias(cells.name)
