from pathlib import Path
from types import SimpleNamespace

from commands import comity

from comity.models.folder import Folder
from comity.report.terms import terms_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_each_bundled_card_opens_its_terms_with_what_they_are():
    assert "non-commercial" in terms_of(Folder("general"))
    assert "CC BY-SA 4.0" in (terms := terms_of(Folder("open"))) and "](" not in terms


def test_a_model_without_a_card_states_none(tmp_path):
    assert terms_of(None) == terms_of(SimpleNamespace(path=tmp_path)) == "Its card states no terms."


def test_an_adapted_model_and_its_report_have_the_terms_of_its_base(tmp_path):
    model, output = tmp_path / "model", tmp_path / "analysis"
    assert comity("train", EXAMPLES / "decisions.csv", "--from", "general", "-o", model)[0] == 0
    assert comity("analyse", EXAMPLES / "comments.csv", "--model", model, "-o", output)[0] == 0
    page = (output / "report.html").read_text("utf-8")
    assert "The model general+decisions judged" in page and terms_of(Folder("general")) in page
