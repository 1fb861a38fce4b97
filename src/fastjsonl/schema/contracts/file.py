"""Contracts written in YAML."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from fastjsonl.errors import SetupError, suggest
from fastjsonl.schema.contracts.definition import SchemaDefinition, SchemaField, arrow_field

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_SHAPES: dict[type, str] = {str: "text", list: "a list", dict: "a mapping"}


class _TextLoader(yaml.BaseLoader):
    """Leaves every scalar as text, so that a field may be named `on` and have the type `null`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        if len(mapping) < len(keys):
            raise SetupError(f'line {node.start_mark.line + 1}: the key "{max(keys, key=keys.count)}" is given twice.')
        return mapping


def load_contract(path: Path) -> SchemaDefinition:
    """Read and check a contract file."""
    try:
        return _definition(yaml.load(path.read_bytes(), _TextLoader))
    except OSError as error:
        raise SetupError(f"contract {path}: cannot read it: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise SetupError(f"contract {path}: not valid YAML: {error}") from None
    except SetupError as error:
        raise SetupError(f"contract {path}: {error}") from None


def _definition(document: Any) -> SchemaDefinition:
    _check_keys(document, "the file", required={"fields": list}, optional={"description": str})
    fields: dict[str, SchemaField] = {}
    for number, entry in enumerate(document["fields"], start=1):
        field = _field(entry, f"field {number}")
        if field.name in fields:
            raise SetupError(f'the field "{field.name}" is listed twice.')
        fields[field.name] = field
    return SchemaDefinition(list(fields.values()), document.get("description"))


def _field(entry: Any, what: str) -> SchemaField:
    _check_keys(entry, what, required={"name": str, "data_type": str}, optional={"nullable": str, "metadata": dict})
    nullable, metadata = entry.get("nullable", "true").lower(), entry.get("metadata", {})
    if nullable not in _TRUTHS:
        raise SetupError(f'"nullable" of {what} must be true or false, not "{entry["nullable"]}".')
    if not all(isinstance(value, str) for value in metadata.values()):
        raise SetupError(f'"metadata" of {what} must hold only text.')
    field = SchemaField(entry["name"], entry["data_type"], _TRUTHS[nullable], metadata)
    arrow_field(field, allow_open=True)
    return field


def _check_keys(entry: Any, what: str, required: dict[str, type], optional: dict[str, type]) -> None:
    known = required | optional
    if not isinstance(entry, dict):
        raise SetupError(f"{what} must be a mapping with {' and '.join(required)}.")
    for key, value in entry.items():
        if key not in known:
            hint = suggest(key, known) or f" The keys are: {', '.join(known)}."
            raise SetupError(f'{what} has an unknown key "{key}".{hint}')
        if not isinstance(value, known[key]):
            raise SetupError(f'"{key}" of {what} must be {_SHAPES[known[key]]}.')
    for key in required:
        if key not in entry:
            raise SetupError(f'{what} needs "{key}".')
