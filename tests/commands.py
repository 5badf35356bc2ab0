"""The `comity` command, run inside the test's own process."""

import io
import sys
from unittest.mock import patch

import pytest

from comity.cli import main


def comity(*arguments, given=b""):
    """Its exit status, standard output and standard error."""
    stdin, stdout, stderr = (
        io.TextIOWrapper(io.BytesIO(data), "utf-8", write_through=True)
        for data in (given, b"", b"")
    )
    argv = ["comity", *map(str, arguments)]
    with (
        patch.multiple(sys, argv=argv, stdin=stdin, stdout=stdout, stderr=stderr),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return ended.value.code or 0, *(each.buffer.getvalue().decode() for each in (stdout, stderr))
