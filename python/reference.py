"""Writes docs/reference/python-api.md from the package's docstrings: python python/reference.py."""

import ast
import inspect
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference" / "python-api.md"
MODULES = {
    "worldtick": ["Env"],
    "worldtick.testing": [],
    "worldtick.cache": ["RingCache"],
    "worldtick.gym": [],
    "worldtick.flashdreams": [],
}
"""Each with the public names that its `__all__` lacks."""
FIRST_INPUT = "ChoiceInput"
"""The one input whose entry lists the fields that all of them share."""
PREFACE = """# Python API

Made from the docstrings by `python python/reference.py`.
[Models](../guides/models.md) is the guide.
"""


def page() -> str:
    """Return the whole page."""
    parts = [PREFACE]
    for name, more in MODULES.items():
        module = import_module(name)
        names = sorted([*getattr(module, "__all__", []), *more])
        found = [getattr(module, one) for one in names if callable(getattr(module, one))]
        links = ", ".join(f"[{one.__name__}](#{one.__name__.lower()})" for one in found)
        parts += [f"## {name}\n", links + "\n", *(text for one in found for text in entry(one))]
    return "\n".join(parts)


def entry(thing: Any) -> Iterator[str]:
    """Yield the paragraphs about a class or a function."""
    node = definition(thing)
    yield f"### {thing.__name__}\n"
    if isinstance(node, ast.FunctionDef):
        yield f"`{signature(node)}`\n"
    yield f"{ast.get_docstring(node)}\n"
    if isinstance(node, ast.ClassDef):
        bases = [base for base in thing.__mro__[1:] if base.__module__.startswith("worldtick")]
        public = [
            base.__name__ for base in bases if hasattr(import_module("worldtick"), base.__name__)
        ]
        if public:
            yield f"It also has all of `{public[0]}`.\n"
        nodes = [node] if public else [*map(definition, reversed(bases)), node]
        if thing.__name__.endswith("Input") and thing.__name__ != FIRST_INPUT:
            yield f"`name`, `label` and `required` are as in `{FIRST_INPUT}`.\n"
            nodes = [node]
        if rows := [row for one in nodes for row in members(one, thing.__name__)]:
            yield "\n".join(["| Member | Meaning |", "| --- | --- |", *rows, ""])


def definition(thing: Any) -> Any:
    """Return the syntax tree of a class or a function."""
    return ast.parse(inspect.getsource(thing)).body[0]


def members(node: ast.ClassDef, owner: str) -> Iterator[str]:
    """Yield a table's row for each public field and method."""
    for member, after in pairwise([*node.body, None]):
        if isinstance(member, ast.FunctionDef):
            shown, meaning = signature(member).replace("__init__", owner), ast.get_docstring(member)
            if member.name == "__init__" and not meaning:
                continue
        elif isinstance(member, ast.AnnAssign):
            shown = declaration(member)
            meaning = ast.literal_eval(after.value) if isinstance(after, ast.Expr) else ""
        else:
            continue
        if not shown.startswith("_"):
            cells = f"`{shown}`", " ".join((meaning or "").split())
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def declaration(field: ast.AnnAssign) -> str:
    """Return a field with its type, and its default if that is a plain value."""
    kind = ast.unparse(field.annotation).replace("Floats", "NDArray[np.float32]")
    if kind.startswith("_Declared["):
        kind = kind.removeprefix("_Declared[")[:-1]
    plain = field.value is not None and not isinstance(field.value, ast.Call)
    default = f" = {ast.unparse(field.value)}" if plain and field.value else ""
    return f"{ast.unparse(field.target)}: {kind}{default}"


def signature(function: ast.FunctionDef) -> str:
    """Return a function's name and arguments, without their types."""
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return function.name
    arguments = function.args
    arguments.args = [one for one in arguments.args if one.arg not in ("self", "cls")]
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"{function.name}({ast.unparse(arguments)})"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
