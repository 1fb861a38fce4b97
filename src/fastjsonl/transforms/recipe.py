"""What a transform file says, as plain data."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import yaml
from yaml import Node, ScalarNode

from fastjsonl.errors import suggest
from fastjsonl.transforms.nodes import fault, read_literal, read_mapping, read_names, read_text

_OPERATIONS = ("rename", "convert", "defaults", "add", "select", "drop")
_MODES = ("record", "batch")


@dataclass(frozen=True)
class ExpressionRecipe:
    text: str
    mode: str


@dataclass(frozen=True)
class FunctionRecipe:
    module: str
    name: str
    kwargs: dict[str, Any]
    mode: str


@dataclass(frozen=True)
class Recipe:
    rename: dict[str, str]
    convert: dict[str, str]
    defaults: dict[str, Any]
    add: dict[str, Any]
    select: list[str] | None
    drop: list[str]
    expression: ExpressionRecipe | None
    function: FunctionRecipe | None


def parse_recipe(document: bytes) -> Recipe:
    root = yaml.compose(document, yaml.BaseLoader)
    keys = read_mapping(root, "the file", ("transform", *_OPERATIONS, "jsonata", "custom_function"))
    for name, node in read_mapping(keys.get("transform"), '"transform"', _OPERATIONS).items():
        if name in keys:
            raise fault(node, f'"{name}" stands both under "transform" and at the top. Keep one.')
        keys[name] = node
    return Recipe(
        rename=_renames(keys["rename"]) if "rename" in keys else {},
        convert=_texts(keys.get("convert"), '"convert"'),
        defaults=_literals(keys.get("defaults"), '"defaults"'),
        add=_literals(keys.get("add"), '"add"'),
        select=_selection(keys["select"]) if "select" in keys else None,
        drop=sorted(read_names(keys["drop"], '"drop"')) if "drop" in keys else [],
        expression=_expression(keys["jsonata"]) if "jsonata" in keys else None,
        function=_function(keys["custom_function"]) if "custom_function" in keys else None,
    )


def _texts(node: Node | None, what: str) -> dict[str, str]:
    return {key: read_text(value, f'"{key}" in {what}') for key, value in read_mapping(node, what).items()}


def _literals(node: Node | None, what: str) -> dict[str, Any]:
    return {key: read_literal(value) for key, value in read_mapping(node, what).items()}


def _renames(node: Node) -> dict[str, str]:
    renames = _texts(node, '"rename"')
    for target, count in Counter(renames.values()).items():
        if count > 1:
            sources = " and ".join(f'"{old}"' for old, new in renames.items() if new == target)
            raise fault(node, f'{sources} are renamed to the same name, "{target}".')
    return renames


def _selection(node: Node) -> list[str]:
    names = read_names(node, '"select"')
    if not names:
        raise fault(node, '"select" names no field, so it would empty every record.')
    return names


def _expression(node: Node) -> ExpressionRecipe:
    if isinstance(node, ScalarNode):
        keys: dict[str, Node] = {"expression": node}
    else:
        keys = read_mapping(node, '"jsonata"', ("expression", "mode"))
    if "expression" not in keys:
        raise fault(node, '"jsonata" needs an "expression".')
    text = read_text(keys["expression"], 'the expression (written after "expression: |", on its own lines)')
    return ExpressionRecipe(text.strip(), _mode(keys))


def _function(node: Node) -> FunctionRecipe:
    keys = read_mapping(node, '"custom_function"', ("module", "function", "callable", "mode", "kwargs"))
    match {key: read_text(keys[key], f'"{key}"') for key in ("module", "function", "callable") if key in keys}:
        case {"module": module, "function": name, **rest} if not rest:
            pass
        case {"callable": path, **rest} if not rest and "." in path:
            module, _, name = path.rpartition(".")
        case _:
            raise fault(node, '"custom_function" needs either "module" and "function", or "callable: module.function".')
    return FunctionRecipe(module, name, _literals(keys.get("kwargs"), '"kwargs"'), _mode(keys))


def _mode(keys: dict[str, Node]) -> str:
    mode = read_text(keys["mode"], '"mode"') if "mode" in keys else "record"
    if mode not in _MODES:
        raise fault(keys["mode"], f'"mode" must be "record" or "batch", not "{mode}".{suggest(mode, _MODES)}')
    return mode
