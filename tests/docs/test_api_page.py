"""docs/api.md says what the docstrings say, and they cover the public API."""

import dataclasses
import re

import toolwire
from docs.scripts import write_api as script

NAMES = script.public_names()


def test_the_page_is_current():
    assert script.PAGE.read_text("utf-8") == script.page(), "run python -m docs.scripts.write_api"


def test_every_public_name_and_method_has_a_docstring():
    members = [member for name in NAMES for member in script.public_members(name)]
    methods = [member for member in members if isinstance(member.node, script.Function)]
    missing = {each.name for each in (*NAMES, *methods) if not each.docstring}
    assert missing <= {"Event"}  # a union, which the page spells out


def test_the_page_has_every_public_name_and_field():
    _, *parts = re.split(r"^### `(\w+)`$", script.page(), flags=re.M)
    entries = dict(zip(parts[::2], parts[1::2], strict=True))
    assert set(entries) == {name for name in toolwire.__all__ if not name.startswith("_")}
    for name, entry in entries.items():
        if dataclasses.is_dataclass(kind := getattr(toolwire, name)):
            assert [f.name for f in dataclasses.fields(kind) if f"- `{f.name}:" not in entry] == []


def test_every_field_of_a_description_is_explained():
    classes = [name for name in NAMES if name.section == script.DESCRIPTIONS]
    fields = [field for kind in classes for field in script.public_members(kind)]
    # A body's own docstring explains its template.
    assert {field.name for field in fields if not field.docstring} == {"template"}


def test_markup_on_the_page_stays_text():
    prose = re.sub(r"(`+).*?(?<!`)\1(?!`)|<!--.*?-->", "", script.page(), flags=re.S)
    assert "<" not in prose
