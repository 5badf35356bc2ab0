import ast
import re
from pathlib import Path

import pytest
from commands import comity

import comity as package
from comity.errors import InputError
from comity.tables import read_table
from comity.wording import Wording, has_setting, renamed, setting, worded

SOURCE = Path(package.__file__).parent


@pytest.mark.parametrize(
    ("given", "parameter", "flag", "key"),
    [
        (["text_column"], "`text_column`", "--text-column", "text_column"),
        (["by", "author"], "`by='author'`", "--by author", "by = author"),
        (["scores", False], "`scores=False`", "--no-scores", "scores = false"),
        (["set", {"wrap": True}], "`set={'wrap': True}`", "--set wrap=true", "wrap=true"),
    ],
)
def test_each_front_door_has_its_spelling(given, parameter, flag, key):
    assert setting(*given) == parameter
    for style, expected in (("flag", flag), ("key", key)):
        with worded(Wording(style)):
            assert setting(*given) == expected


def test_a_form_has_only_its_own_fields():
    with worded(Wording("field", {"sheet": "Sheet"})):
        assert setting("sheet") == "the field 'Sheet'"
        assert has_setting("sheet") and not has_setting("encoding")
    with renamed(encoding=None):
        assert not has_setting("encoding")


def test_one_mistake_at_each_front_door(tmp_path, site):
    (path := tmp_path / "odd.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="name one with `text_column`"):
        read_table(path)
    assert "name one with --text-column" in comity("scan", path)[2]
    upload = {"file": ("odd.csv", path.read_bytes())}
    answer = site.client("admin").post("/annotation", data={"name": "Odd"}, files=upload)
    assert "name one with the field 'Column of texts'" in answer.json()["error"]


def test_library_code_names_no_flag():
    """Tesseract's are its own, and a flag in backticks is part of a command in a model card."""
    allowed = re.compile(r"cli/|web/|wording|images/tesseract")
    flags = [
        (path.name, flag)
        for path in SOURCE.rglob("*.py")
        if not allowed.match(path.relative_to(SOURCE).as_posix())
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", re.sub("`.*?`", "", node.value))
    ]
    assert flags == []
