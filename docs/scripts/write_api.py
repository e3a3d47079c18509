"""Writes api.md from the docstrings of the public names. Run it when they change.

It reads the source, because a field's docstring does not exist when the program runs.
"""

import ast
import inspect
import re
from functools import cache
from importlib.util import resolve_name
from itertools import pairwise
from typing import NamedTuple

import toolwire
from tests import ROOT

PAGE = ROOT / "docs" / "api.md"
INTRODUCTION = """\
<!-- Written by `python -m docs.scripts.write_api`. Edit the docstrings. -->
<!-- fmt:off -->

# API reference

These names are in `toolwire`, and are its whole public API. The [glossary](glossary.md) has the
terms."""

DESCRIPTIONS = "Describing a format"
# A name goes in the first section that has its module, or a package above that.
SECTIONS = {
    "Parsing": ("_parsing",),
    "Turns and events": ("_core.events",),
    "Streams in the shapes of APIs": ("_protocols",),
    "Finding a format": ("_formats", "_detection", "_learning"),
    "Rendering and chat templates": ("_rendering", "_templates"),
    "Token ids": ("_encoding",),
    "Grammars": ("_grammar",),
    DESCRIPTIONS: ("_core.description", "_core.bodies"),
    "Errors": ("_core.errors",),
    "Other names": ("",),
}
FIRST = {"parse", "Turn", "get_format", "build_grammar", "Format"}  # each opens its section
MADE_BY_TOOLWIRE = {"Grammar"}  # their constructors are private
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Definition(NamedTuple):
    name: str
    module: str
    node: ast.stmt
    docstring: str

    @property
    def section(self):
        module = self.module.removeprefix("toolwire.")
        return next(title for title, starts in SECTIONS.items() if module.startswith(starts))


@cache
def source_of(module):
    """The module's syntax tree, and the package that its imports are relative to."""
    path = ROOT.joinpath("src", *module.split("."))
    if path.is_dir():
        return ast.parse((path / "__init__.py").read_text("utf-8")), module
    return ast.parse(path.with_suffix(".py").read_text("utf-8")), module.rpartition(".")[0]


def definitions(module, statements):
    """What these statements define. A variable's docstring is the string that follows it."""
    for node, following in pairwise([*statements, None]):
        if isinstance(node, ast.ClassDef | Function):
            yield Definition(node.name, module, node, ast.get_docstring(node) or "")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            name = ast.unparse(target).removeprefix("self.")
            match following:
                case ast.Expr(ast.Constant(str() as text)):
                    yield Definition(name, module, node, inspect.cleandoc(text))
                case _:
                    yield Definition(name, module, node, "")


def find(name, module="toolwire"):
    """Follow a name's imports to its definition. None if that is outside toolwire."""
    tree, package = source_of(module)
    for definition in definitions(module, tree.body):
        if definition.name == name:
            return definition
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            for alias in node.names:
                if name == (alias.asname or alias.name):
                    origin = "." * node.level + (node.module or "")
                    return find(alias.name, resolve_name(origin, package))
    return None


def members(owner):
    """A class's members by name, with those that it inherits from toolwire's other classes."""
    found = {}
    for base in owner.node.bases:
        if parent := find(ast.unparse(base), owner.module):
            found |= members(parent)
    for member in definitions(owner.module, owner.node.body):
        found[member.name] = member
        if member.name == "__init__":
            attributes = definitions(owner.module, member.node.body)
            found |= {each.name: each for each in attributes if each.docstring}
    return found


def public_members(owner):
    if not isinstance(owner.node, ast.ClassDef):
        return []
    found = [member for name, member in members(owner).items() if not name.startswith("_")]
    if owner.section == DESCRIPTIONS:  # they are data, and their methods are for toolwire itself
        return [member for member in found if not isinstance(member.node, Function)]
    return found


def public_names():
    found = [find(name) for name in toolwire.__all__ if not name.startswith("_")]
    return sorted(found, key=lambda each: (each.name not in FIRST, each.module, each.node.lineno))


def parameter(argument, default):
    return ast.unparse(argument) + (f" = {ast.unparse(default)}" if default else "")


def parameters(function):
    given = function.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    found = [*map(parameter, given.args, defaults)]
    if given.vararg or given.kwonlyargs:
        found.append(f"*{ast.unparse(given.vararg) if given.vararg else ''}")
    found += map(parameter, given.kwonlyargs, given.kw_defaults)
    if given.kwarg:
        found.append(f"**{ast.unparse(given.kwarg)}")
    return [text for text in found if text not in ("self", "cls")]


def signature(name, function):
    """On one line, or with a parameter to a line if it is long."""
    result = "" if function.name == "__init__" else f" -> {ast.unparse(function.returns)}"
    line = f"{name}({', '.join(parameters(function))}){result}"
    if len(line) <= 100:
        return line
    return "\n".join([f"{name}(", *[f"    {text}," for text in parameters(function)], f"){result}"])


def declaration(definition):
    name, node = definition.name, definition.node
    if isinstance(node, ast.ClassDef):
        constructor = members(definition).get("__init__")
        if constructor and name not in MADE_BY_TOOLWIRE:
            return signature(f"class {name}", constructor.node)
        bases = [base for base in map(ast.unparse, node.bases) if not base.startswith("_")]
        return f"class {name}({', '.join(bases)})" if bases else f"class {name}"
    if not isinstance(node, Function):
        return name if isinstance(node, ast.Assign) else without_field(ast.unparse(node))
    if any(ast.unparse(each).endswith("property") for each in node.decorator_list):
        return f"{name}: {ast.unparse(node.returns)}"
    return signature(f"async {name}" if isinstance(node, ast.AsyncFunctionDef) else name, node)


def without_field(text):
    text = text.removeprefix("self.").replace("field(default_factory=list)", "[]")
    return text.replace("field(default_factory=dict)", "{}")


def markdown(docstring):
    """The entries under `Args:` and `Raises:` become a list."""
    text = re.sub(r"(?m)^(Args|Raises|Returns|Attributes):$", r"\1:\n", docstring)
    text = re.sub(r"(?m)^    (\*{0,2}\w+): ", r"- `\1`: ", text)
    return re.sub(r"(?m)^ {4,}", "  ", text)


def entry(definition):
    parts = [
        f"### `{definition.name}`",
        f"```python\n{declaration(definition)}\n```",
        markdown(definition.docstring),
    ]
    fields, methods = [], []
    for member in public_members(definition):
        text = declaration(member)
        if isinstance(member.node, Function) and "(" in text:
            methods += [
                f"#### `{definition.name}.{member.name}`",
                f"```python\n{text}\n```",
                markdown(member.docstring),
            ]
        else:
            meaning = " ".join(member.docstring.split())
            fields.append(f"- `{text}`: {meaning}" if meaning else f"- `{text}`")
    if fields:
        parts += ["Attributes:", "\n".join(fields)]
    return "\n\n".join(filter(None, [*parts, *methods]))


def page():
    names, parts = public_names(), [INTRODUCTION]
    for title in SECTIONS:
        if entries := [entry(each) for each in names if each.section == title]:
            parts += [f"## {title}", *entries]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
