"""YAML read node by node, so that a name stays as written: an ordinary loader makes `on` true and `012` ten."""

import json
import re
from collections.abc import Collection
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from fastjsonl.errors import SetupError, suggest

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def fault(node: Node, message: str) -> SetupError:
    return SetupError(f"line {node.start_mark.line + 1}: {message}")


def is_blank(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.value and not node.style


def read_text(node: Node, what: str) -> str:
    if not isinstance(node, ScalarNode) or is_blank(node):
        raise fault(node, f"{what} must be text.")
    return str(node.value)


def read_names(node: Node, what: str) -> list[str]:
    if not isinstance(node, SequenceNode):
        raise fault(node, f"{what} must be a list of field names.")
    return list(dict.fromkeys(read_text(item, f"each item of {what}") for item in node.value))


def read_mapping(node: Node | None, what: str, known: Collection[str] | None = None) -> dict[str, Node]:
    if node is None or is_blank(node):
        return {}
    if not isinstance(node, MappingNode):
        raise fault(node, f"{what} must be a mapping.")
    entries: dict[str, Node] = {}
    for key_node, value in node.value:
        key = read_text(key_node, f"each key of {what}")
        if key in entries:
            raise fault(key_node, f'{what} has the key "{key}" twice.')
        if key == "<<" and not key_node.style:
            raise fault(key_node, "merge keys (<<) are not supported.")
        if known is not None and key not in known:
            hint = suggest(key, known) or f" The keys are: {', '.join(known)}."
            raise fault(key_node, f'{what} has an unknown key "{key}".{hint}')
        entries[key] = value
    return entries


def read_literal(node: Node) -> Any:
    """A JSON value. Of unquoted scalars, only true, false, null and numbers as JSON spells them are not text."""
    if isinstance(node, SequenceNode):
        return [read_literal(item) for item in node.value]
    if not isinstance(node, ScalarNode):
        return {key: read_literal(value) for key, value in read_mapping(node, "the value").items()}
    if node.style:
        return node.value
    return json.loads(node.value) if _NUMBER.fullmatch(node.value) else _WORDS.get(node.value.lower(), node.value)
