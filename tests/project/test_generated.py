"""The files that scripts write are as those would write them now."""

import re

import plots
import reference
import surface
from conftest import BUILD, ROOT


def test_the_api_reference_and_the_manual_page_are_current():
    for path, content in reference.pages(BUILD).items():
        assert path.read_text() == content, "run scripts/reference.py build"


def test_the_plots_show_the_tables():
    for path, content in plots.pages().items():
        assert path.read_text() == content, "run scripts/plots.py"


def test_the_api_reference_has_every_public_name():
    facts = "\n".join(surface.recorded())
    names = set(re.findall(r"^(?:macro|function|typedef|constant) (\w+)", facts, re.MULTILINE))
    made_by_macros = r".*_(ta_str|void)|ta_http_(connect|serve)"
    words = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text()))
    assert {name for name in names - words if not re.fullmatch(made_by_macros, name)} == set()
