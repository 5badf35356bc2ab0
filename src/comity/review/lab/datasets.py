"""The data sets uploaded for training in the browser, each with a preview made on arrival."""

import json
import re
import secrets
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from comity.errors import InputError
from comity.review.store import Store

if TYPE_CHECKING:
    import polars as pl

ROWS, _ABOUT, _FORMAT = "rows.parquet", "about.json", 1
_FEWEST_TEXTS, _MOST_CLASSES = 20, 20
_SAMPLE, _EXAMPLES, _SHOWN_CHARACTERS, _SHOWN_TOKENS = 20_000, 6, 280, 60
_NAMES_ABUSE = re.compile(  # In a column of another name, such as `is_clean`, 1 may mean harmless.
    r"(is[ _]?)?(labels?|class|target|abus(e|ive)|toxic(ity)?|offensive|hate(ful|[ _]?speech)?)",
    re.IGNORECASE,
)
About = dict[str, Any]


def data_folder(store: Store, data_id: str) -> Path:
    return store.folder / "lab" / data_id


def list_data(store: Store) -> list[About]:
    """The newest first."""
    found = (get_data(store, path.name) for path in data_folder(store, "").glob("*"))
    return sorted(filter(None, found), key=lambda about: -about["added"])


def get_data(store: Store, data_id: str) -> About | None:
    if re.fullmatch("[0-9a-f]{12}", data_id):
        with suppress(OSError, ValueError):
            about: About = json.loads((data_folder(store, data_id) / _ABOUT).read_bytes())
            return about | {"id": data_id} if about.get("format") == _FORMAT else None
    return None


def add_data(store: Store, path: Path, text_column: str | None, encoding: str | None) -> str:
    """Keep the texts, and the columns that could be labels. Gives the data set's id."""
    from comity.tables import read_table

    table = read_table(path, text_column=text_column, encoding=encoding)
    about: About = {"name": path.name, "added": time.time(), "notes": table.notes}
    about |= {"format": _FORMAT, "id": secrets.token_hex(6), "text_column": table.text_column}
    _save(store, about, table.frame)
    return str(about["id"])


def may_be_classes(label: About) -> bool:
    """Whether a model of its classes could flag anything: just one must plainly mean harmless."""
    from comity.data.values import key_of, plainly_clean

    keys = list(map(key_of, label["classes"]))
    return len(keys) > 2 and len(plainly_clean(keys)) == 1


def delete_data(store: Store, about: About) -> None:
    shutil.rmtree(data_folder(store, about["id"]))


def texts_among(store: Store, about: About, texts: Collection[str]) -> set[str]:
    import polars as pl

    rows = pl.scan_parquet(data_folder(store, about["id"]) / ROWS, glob=False)
    return set(rows.select(pl.first()).filter(pl.first().is_in(texts)).collect().to_series())


def drop_texts(store: Store, about: About, texts: Collection[str]) -> None:
    """From the rows and from the preview. A data set that is of no use without them goes too."""
    import polars as pl

    with FileLock(data_folder(store, ".lock")):
        rows = pl.read_parquet(data_folder(store, about["id"]) / ROWS, glob=False)
        try:
            _save(store, about, rows.remove(pl.first().is_in(texts)))
        except InputError:
            delete_data(store, about)


def _save(store: Store, about: About, frame: "pl.DataFrame") -> None:
    from comity.tables.cells import check_lengths

    columns, name = frame.to_dict(), about["name"]
    texts = columns.pop(about["text_column"]).fill_null("")
    check_lengths(texts, name)
    cleaning = _cleaning(texts.to_list())
    if cleaning["distinct"] < _FEWEST_TEXTS:
        raise InputError(f"{name} has too few different texts: give {_FEWEST_TEXTS} at least")
    if not (labels := _label_columns(list(columns.values()))):
        raise InputError(
            f"{name} has no column of labels: add one with 2 to {_MOST_CLASSES} "
            "different values, such as 1 for abusive and 0 for not"
        )
    sample = texts.sample(min(len(texts), _SAMPLE), seed=0).str.head(2000).to_list()
    counts = {"rows": len(texts), "labels": labels, "sample": len(sample)}
    described = json.dumps(about | counts | cleaning | _preview(sample))
    (target := data_folder(store, about["id"])).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=store.folder, prefix="upload-") as scratch:
        kept = frame[[about["text_column"], *(label["column"] for label in labels)]]
        kept.write_parquet(Path(scratch, ROWS))
        Path(scratch, _ABOUT).write_text(described)
        for file in (_ABOUT, ROWS):
            Path(scratch, file).replace(target / file)


def _cleaning(texts: list[str]) -> dict[str, int]:
    from comity.data.copies import NO_WORDS, group_copies

    groups = Counter(group_copies(texts).tolist())
    empty = groups.pop(NO_WORDS, 0)
    return {"empty": empty, "distinct": len(groups), "copies": groups.total() - len(groups)}


def _label_columns(columns: "list[pl.Series]") -> list[About]:
    """Those with a usual name come first. A value is marked `abusive` only if that is plain."""
    from comity.data.roles import LABEL
    from comity.data.scheme import choose_scheme
    from comity.data.values import NO, YES, read_values
    from comity.tables.cells import text_of

    found: list[About] = []
    for column in columns:
        if text_of(column).n_unique() > 50 * _MOST_CLASSES:
            continue
        with suppress(InputError):
            values = read_values(column)
            if not 2 <= len(values.names) <= _MOST_CLASSES:
                continue
            counts = Counter(key for row in values.rows for key in row or ())
            classes = {name: counts[key] for key, name in values.names.items()}
            blank = values.rows.count(None)
            found.append({"column": column.name, "classes": classes, "blank": blank, "abusive": []})
            if not values.names.keys() <= {YES, NO} or _NAMES_ABUSE.fullmatch(column.name):
                found[-1]["abusive"] = choose_scheme([values], [], None, binary=True).positive
    usual = LABEL.among(column.name for column in columns)
    return sorted(found, key=lambda each: [*usual, each["column"]].index(each["column"]))


def _preview(texts: list[str]) -> About:
    from comity.models.kinds.neural import as_read
    from comity.train.neural.vocabulary import count_tokens

    def altered(pair: tuple[str, str]) -> bool:
        return "".join(pair[0].lower().split()) != "".join(pair[1].split())

    short = list(dict.fromkeys(text for text in texts if 0 < len(text) <= _SHOWN_CHARACTERS))
    pairs = sorted(zip(short, as_read(short, True), strict=True), key=altered, reverse=True)
    vocabularies: dict[str, list[About]] = {"cleaned": [], "typed": []}
    for reading, own in vocabularies.items():
        for unit in ("word", "character"):
            counts = count_tokens(texts, unit, normalised=reading == "cleaned")
            once, top = list(counts.values()).count(1), counts.most_common(_SHOWN_TOKENS)
            own.append({"unit": unit, "size": len(counts), "once": once, "commonest": top})
    return {"examples": pairs[:_EXAMPLES], "vocabularies": vocabularies}
