"""A user's table as the labelled rows that an audit or an evaluation is given."""

from collections.abc import Sequence

from comity.data.labelled import Data, Labelled, Names, as_list, read_labels
from comity.data.scheme import choose_scheme
from comity.errors import within


def read_labelled(
    path: Data,
    *,
    text_column: str | None = None,
    label_column: Names = None,
    positive: Names = None,
    clean: str | None = None,
    language_column: str | None = None,
    encoding: str | None = None,
    binary: bool = False,
    columns: Sequence[str] = (),
) -> Labelled:
    """Read a table whose target is binary, multi-class or multi-label.

    With `binary`, any target comes down to abusive or not, so that `abusive` holds no NaN.
    For a model that reads numbers or pictures too, give `columns=detector.model.columns`.
    """
    sheet = read_labels(path, text_column, label_column, language_column, encoding, (), columns)
    with within(sheet.path):
        scheme = choose_scheme(sheet.columns, as_list(positive), clean, binary)
    return sheet.labelled(scheme)
