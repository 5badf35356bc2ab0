"""Which script each post is written in, and how much of another it mixes in."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from comity.errors import InputError
from comity.text.masking import EMAIL, LINK, NAME, PHONE
from comity.wording import setting

_NOT_PROSE = "|".join([rf"{LINK}\S*", r"@\w+", *map(re.escape, (EMAIL, NAME, PHONE))])
_RENAMED = {"Cjk": "Han", "Meetei": "Meitei", "Ol": "Ol Chiki"}
_CODES = {
    **{"latn": "Latin", "cyrl": "Cyrillic", "grek": "Greek", "hani": "Han", "taml": "Tamil"},
    **{"knda": "Kannada", "mlym": "Malayalam", "gujr": "Gujarati", "orya": "Oriya"},
}
_LAST_CODE = 0x1FFFF


@cache
def _table() -> tuple[NDArray[np.int16], list[str]]:
    """Each character's script by number, or 0. A letter's Unicode name starts with its script."""
    numbers = {"": 0}
    table = np.zeros(_LAST_CODE + 2, np.int16)
    for code in range(_LAST_CODE + 1):
        if unicodedata.category(chr(code))[0] in "LM":
            plain = unicodedata.normalize("NFKC", chr(code))[0]
            name = re.split("[ -]", unicodedata.name(plain, ""))[0].title()
            if name not in ("Combining", "Variation", "Modifier"):
                table[code] = numbers.setdefault(_RENAMED.get(name, name), len(numbers))
    table[-1] = numbers["Han"]  # The planes beyond hold Han, and tags that are no letters.
    return table, list(numbers)


def script_named(name: str) -> str:
    """`Cyrl` and `cyrillic` are `Cyrillic`."""
    wanted = _CODES.get(name.lower(), name.title())
    for script in _table()[1]:
        if script == wanted or (len(wanted) == 4 and script.startswith(wanted)):
            return script
    raise InputError(
        f"{name!r} is no script: give {setting('script')} one such as Latin or Devanagari"
    )


def prose_of(texts: pl.Series) -> pl.Series:
    """Without handles, links and what stands for masked data."""
    return texts.fill_null("").str.replace_all(_NOT_PROSE, " ")


def read_scripts(texts: pl.Series, kept: Sequence[str] = ()) -> pl.DataFrame:
    """Each text's main `script`, and as `mixing` the share of its letters outside it.

    With `kept`, that is the share outside those scripts. Handles and links do not count.
    """
    table, names = _table()
    prose = prose_of(texts).str.replace_all(r"[\x{e0000}-\x{10ffff}]", "")
    codes = np.frombuffer("".join(prose.to_list()).encode("utf-32-le"), np.uint32)
    scripts = table[np.minimum(codes, _LAST_CODE + 1)]
    rows = np.repeat(np.arange(len(texts)), prose.str.len_chars().to_numpy())
    counts = np.bincount(rows * len(names) + scripts, minlength=len(texts) * len(names))
    counts = counts.reshape(len(texts), len(names))
    counts[:, 0] = 0
    letters = counts.sum(axis=1)
    own = counts[:, np.isin(names, kept)].sum(axis=1) if kept else counts.max(axis=1)
    main = pl.Series(names).gather(counts.argmax(axis=1)).replace("", None)
    return pl.DataFrame({"script": main, "mixing": (letters - own) / np.maximum(letters, 1)})
