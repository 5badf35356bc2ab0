"""The comments in WordPress's own export, which is RSS with more elements."""

from collections.abc import Iterator
from xml.etree import ElementTree

from comity.errors import InputError
from comity.tables.exports.messages import Row
from comity.tables.readers.records import batches_of
from comity.tables.source import Batch, OpenFile


def read_wordpress(source: OpenFile) -> Iterator[Batch]:
    source.is_export = True
    return batches_of(_comments(source), source)


def _comments(source: OpenFile) -> Iterator[Row]:
    post, found = None, False
    try:
        for _, element in ElementTree.iterparse(source.stream):
            name = _name(element) if "wordpress.org/export" in element.tag else element.tag
            if name == "post_id":
                post = element.text
            elif name == "comment" and name != element.tag:
                found = True
                cells = {_name(each): each.text for each in element if not len(each)}
                yield cells | {"comment_post_ID": post}
            if name in ("comment", "item"):
                element.clear()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"not readable as XML ({error}); export it again") from None
    if not found:
        raise InputError("it holds no WordPress comments, and no other XML is read; export a CSV")


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
