"""The benchmark scripts write their tables into the manual."""

import re

import pytest

from benchmarks import ROOT, tables

PAGE = "Ćao\n<!-- table: a -->\nold\n<!-- end -->\nmid\n<!-- table: a b -->\nkept\n<!-- end -->\n"


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "PAGE", tmp_path / "page.md")
    tables.PAGE.write_text(PAGE, "utf-8")
    return tables.PAGE


def test_a_run_replaces_its_own_table_and_nothing_else(page):
    for rate in (1, 1234):
        tables.record("a", ("Kind", "Rate"), iter([("x", rate)]), trial=False)
    table = "\n| Kind |  Rate |\n| ---- | ----: |\n| x    | 1,234 |\n"
    assert page.read_text("utf-8") == PAGE.replace("old", table)


def test_a_trial_only_prints(page, capsys):
    tables.record("a", ("Kind", "Rate"), [("x", 1234)], trial=True)
    assert "1,234" in capsys.readouterr().out
    assert page.read_text("utf-8") == PAGE


@pytest.mark.parametrize("lost", ["<!-- table: a -->", "<!-- end -->"])
def test_a_lost_comment_costs_no_text(page, lost):
    page.write_text(damaged := PAGE.replace(lost, "", 1), "utf-8")
    with pytest.raises(LookupError, match="table: a"):
        tables.replace(page, "a", "new")
    assert page.read_text("utf-8") == damaged


def test_the_page_has_a_place_for_each_recorded_table():
    code = "".join(path.read_text("utf-8") for path in ROOT.glob("benchmarks/**/*.py"))
    recorded = re.findall(r'record\(\s*"(.*?)"', code)
    places = re.findall("<!-- table: (.*) -->", tables.PAGE.read_text("utf-8"))
    assert sorted(places) == sorted([*recorded, "commands", "calls", "routes", "pages"])
