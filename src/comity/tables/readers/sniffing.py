"""Which format a file has, where its name leaves that open."""

import json
import re

from comity.tables.exports.whatsapp import is_chat
from comity.tables.formats import InputFormat

HEAD_BYTES = 1 << 20
_DOCUMENT = re.compile(r'(?:window\.YTD[\w.]+\s*=\s*)?(?:\[\s*)*\{\s*"[^"\n]*"\s*:')


def format_in(head: str, named: InputFormat) -> InputFormat:
    """`named` is `json` or `lines`, and `head` is how the file begins."""
    first, _, rest = head.lstrip().replace("\r", "\n").partition("\n")
    try:
        is_object = isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        is_object = False
    if is_object and rest.lstrip().startswith("{"):
        return "jsonl"
    if named == "json" or (_DOCUMENT.match(head.lstrip()) and not (is_object and rest.strip())):
        return "json"
    return "whatsapp" if is_chat(head[:100_000]) else "lines"
