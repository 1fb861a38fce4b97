"""The source of a models module."""

import textwrap
from collections.abc import Iterator

from fastjsonl.inference.classes import name_classes
from fastjsonl.inference.hints import Container, Hint, Member, Model, table_model
from fastjsonl.inference.literals import display_width, docstring, string_literals
from fastjsonl.inference.names import field_names
from fastjsonl.inference.shape import Shape

# Formatters leave a call with a trailing comma broken, so calls break at the narrowest usual width.
# Anything else breaks only where it must.
_CALL_WIDTH = 88
_MAX_WIDTH = 120
_INDENT = "    "
_STANDARD_IMPORTS = {"date": "datetime", "Any": "typing", "UUID": "uuid"}
_PYDANTIC_IMPORTS = ("AwareDatetime", "BaseModel", "ConfigDict", "Field", "NaiveDatetime")


def render(tables: dict[str, Shape], header: str = "") -> str:
    """A module whose `ENTITY_MODELS` has a model for each table, with `header` as its docstring."""
    models = {table: table_model(shape) for table, shape in tables.items()}
    writer = _Writer(name_classes(models))
    blocks = ["\n".join(writer.define(model)) for model in writer.classes]
    blocks.append("\n".join(writer.registry(models)))
    top = "\n\n".join([docstring(header), *writer.imports()] if header.strip() else writer.imports())
    gap = "\n\n\n" if models else "\n\n"
    return gap.join([top, *blocks]) + "\n"


class _Writer:
    """Writes the parts of a module, and remembers what they need imported."""

    def __init__(self, classes: dict[Model, str]) -> None:
        self.classes = classes
        self._fields = {model: field_names([member.key for member in model.members]) for model in classes}
        # A field called `date` would hide the type, and it is too good a name for a column to give up.
        self._renames_date = any("date" in names.values() for names in self._fields.values())
        self._used = {"BaseModel"}

    def define(self, model: Model) -> Iterator[str]:
        yield f"class {self.classes[model]}(BaseModel):"
        body = [line for member in model.members for line in self._field(self._fields[model][member.key], member)]
        if model.allows_extra:
            self._used.add("ConfigDict")
            body = ['model_config = ConfigDict(extra="allow")', *([""] if body else []), *body]
        yield from _indented(body or ["pass"])

    def registry(self, models: dict[str, Model]) -> list[str]:
        entries = []
        for table, model in models.items():
            *first, last = string_literals(table)
            name = self.classes[model]
            entry = f"{last}: {name},"
            entries += [*first, entry] if _fits(entry, _MAX_WIDTH) else [*first, f"{last}: (", _INDENT + name, "),"]
        start = "ENTITY_MODELS: dict[str, type[BaseModel]] = {"
        return [start, *_indented(entries), "}"] if entries else [start + "}"]

    def imports(self) -> list[str]:
        standard = [
            f"from {module} import {'date as Date' if name == 'date' and self._renames_date else name}"
            for name, module in _STANDARD_IMPORTS.items()
            if name in self._used
        ]
        pydantic = f"from pydantic import {', '.join(name for name in _PYDANTIC_IMPORTS if name in self._used)}"
        return ["\n".join(standard), pydantic] if standard else [pydantic]

    def _field(self, name: str, member: Member) -> list[str]:
        annotation = self._annotation(member.hint)
        lines = [f"{name}: {annotation}"]
        if not _fits(f"{lines[0]} = Field(", _MAX_WIDTH):
            lines = [f"{name}: (", *_indented(textwrap.wrap(annotation, 80, break_long_words=False)), ")"]
        declaration = lines.pop()
        if name == member.key:
            return [*lines, declaration if member.required else f"{declaration} = None"]
        self._used.add("Field")
        first, *others = string_literals(member.key)
        alias = [f"alias={first}", *others]
        default = [] if member.required else ["default=None,"]
        call = f"{declaration} = Field({' '.join([*default, *alias])})"
        if _fits(call, _CALL_WIDTH):
            return [*lines, call]
        return [*lines, f"{declaration} = Field(", *_indented([*default, *alias[:-1], f"{alias[-1]},"]), ")"]

    def _annotation(self, hint: Hint) -> str:
        return " | ".join(map(self._branch, hint))

    def _branch(self, branch: str | Container | Model) -> str:
        if isinstance(branch, Model):
            return self.classes[branch]
        if isinstance(branch, Container):
            item = self._annotation(branch.item)
            return f"list[{item}]" if branch.kind is list else f"dict[str, {item}]"
        self._used.add(branch)
        return "Date" if branch == "date" and self._renames_date else branch


def _fits(line: str, width: int) -> bool:
    return display_width(_INDENT + line) <= width


def _indented(lines: list[str]) -> list[str]:
    return [line and _INDENT + line for line in lines]
