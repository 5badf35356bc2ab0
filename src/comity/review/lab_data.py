"""The data sets uploaded for training in the browser, each with a preview made on arrival."""

import json
import re
import secrets
import shutil
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comity.errors import InputError
from comity.review.store import Store

if TYPE_CHECKING:
    import polars as pl

ROWS, _ABOUT, _FORMAT = "rows.parquet", "about.json", 1
_FEWEST_TEXTS, _MOST_CLASSES = 20, 20
_SAMPLE, _EXAMPLES, _SHOWN_CHARACTERS, _SHOWN_TOKENS = 20_000, 6, 280, 60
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
    from comity.types import MAX_TEXT_BYTES

    table = read_table(path, text_column=text_column, encoding=encoding)
    texts = table.frame[table.text_column].fill_null("")
    if len(long := (texts.str.len_bytes() > MAX_TEXT_BYTES).arg_true()):
        raise InputError(f"The text of row {long[0] + 1:,} is over 1 MB: cut it or remove it")
    cleaning = _cleaning(texts.to_list())
    if cleaning["distinct"] < _FEWEST_TEXTS:
        raise InputError(f"{path.name} has too few different texts: give {_FEWEST_TEXTS} at least")
    columns = table.frame.to_dict()
    labels = _label_columns([each for name, each in columns.items() if name != table.text_column])
    if not labels:
        raise InputError(
            f"{path.name} has no column of labels: add one with 2 to {_MOST_CLASSES} "
            "different values, such as 1 for abusive and 0 for not"
        )
    sample = texts.sample(min(len(texts), _SAMPLE), seed=0).str.head(2000).to_list()
    about = {
        "format": _FORMAT,
        "name": path.name,
        "added": time.time(),
        "rows": len(texts),
        "notes": table.notes,
        "text_column": table.text_column,
        "labels": labels,
        "sample": len(sample),
        **cleaning,
        **_preview(sample),
    }
    target = data_folder(store, secrets.token_hex(6))
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
        (draft := Path(scratch, "new")).mkdir()
        kept = table.frame[[table.text_column, *(label["column"] for label in labels)]]
        kept.write_parquet(draft / ROWS)
        (draft / _ABOUT).write_text(json.dumps(about))
        draft.rename(target)
    return target.name


def delete_data(store: Store, about: About) -> None:
    shutil.rmtree(data_folder(store, about["id"]))


def _cleaning(texts: list[str]) -> dict[str, int]:
    from comity.evaluate.splits import NO_WORDS, group_copies

    groups = Counter(group_copies(texts).tolist())
    empty = groups.pop(NO_WORDS, 0)
    return {"empty": empty, "distinct": len(groups), "copies": groups.total() - len(groups)}


def _label_columns(columns: "list[pl.Series]") -> list[About]:
    """Those with a usual name come first. A value is marked `abusive` only if that is plain."""
    from comity.evaluate.labelled import LABEL_COLUMNS, VERDICT_COLUMNS
    from comity.evaluate.scheme import choose_scheme
    from comity.evaluate.values import key_of, read_values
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
            found[-1]["abusive"] = choose_scheme([values], [], None, binary=True).positive
    usual = [*map(key_of, LABEL_COLUMNS + VERDICT_COLUMNS)]
    return sorted(found, key=lambda each: [*usual, key := key_of(each["column"])].index(key))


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
