"""Make a model's wires, from an allow-list of core-schema nodes and model settings."""

from collections import Counter
from itertools import chain
from typing import Any

import pyarrow as pa
from pydantic_core import SchemaValidator, ValidationError

from fastjsonl.lanes.columns.wires import Items, Leaf, Member, Object, ValidateAll, Wire
from fastjsonl.lanes.rows.validation import EMPTY_FACTORIES
from fastjsonl.schema import core
from fastjsonl.schema.columns import Column, ListOf, Misfits, Scalar, Struct
from fastjsonl.schema.core import Node
from fastjsonl.schema.from_values import TypesDisagree, value_type

_DECODED = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_BARE = {"str": str, "int": int, "float": float, "bool": bool}
_LEAF_NODES = frozenset(
    {*_BARE, "bytes", "date", "time", "datetime", "timedelta", "decimal", "uuid", "url", "multi-host-url"}
    | {"literal", "enum", "none", "any", "nullable", "union", "is-instance", "chain", "custom-error"}
    | {"lax-or-strict", "json-or-python", "function-before", "function-after", "function-wrap", "function-plain"}
)
_INERT_KEYS = frozenset({"type", "metadata", "serialization", "strict"})
_BOUNDS = frozenset({"gt", "ge", "lt", "le", "min_length", "max_length"})
_ISO_COLUMNS = {"date": "date", "date-time": "datetime", "date-time-naive": "datetime"}
_LIST_KEYS = _INERT_KEYS | {"items_schema", "min_length", "max_length", "fail_fast"}
_INERT_SETTINGS = frozenset(
    {"title", "extra_fields_behavior", "validate_by_alias", "validate_by_name", "serialize_by_alias", "strict"}
    | {"loc_by_alias", "validate_default", "revalidate_instances", "hide_input_in_errors", "cache_strings"}
    | {"regex_engine", "validation_error_cause", "ser_json_timedelta", "ser_json_bytes", "ser_json_inf_nan"}
)
_LEAF_SETTINGS = frozenset(
    {"str_strip_whitespace", "str_to_lower", "str_to_upper", "str_min_length", "str_max_length", "allow_inf_nan"}
    | {"coerce_numbers_to_str", "url_preserve_empty_path", "val_temporal_unit"}
)
_LARGEST_IGNORED_TYPE = 4000


class Unsuited(Exception):
    """The model has something that is not on the allow-list. The text says what."""


class Compiler:
    """A sample of records shows how each value is spelled, and which ignored keys to expect. It decides no verdict."""

    def __init__(self) -> None:
        self.marked_keys: set[str] = set()
        self.reads_decimals_as_floats = self.ignores_keys = False

    def wire(self, node: Node, config: Node, column: Column, sample: list[Any], path: str) -> Wire:
        while node["type"] == "nullable" or (node["type"] == "chain" and node["steps"][-1]["type"] == "typed-dict"):
            node = node["schema"] if node["type"] == "nullable" else node["steps"][-1]
        if node["type"] == "typed-dict" and isinstance(column, Struct):
            records = [value for value in sample if type(value) is dict]
            return self._object(node, node.get("config", config), column, records, path)
        if node["type"] == "list" and isinstance(column, ListOf) and node.keys() <= _LIST_KEYS:
            inner, items = node["items_schema"], list(chain.from_iterable(v for v in sample if type(v) is list))
            lengths: Node = {key: node[key] for key in ("type", "min_length", "max_length") if key in node}
            return Items(
                self.wire(inner, config, column.item, items, path),
                _takes_null(inner, config, column.item),
                column,
                _validate_all(lengths, config) if len(lengths) > 1 else None,
            )
        _check_leaf(node, path)
        if not isinstance(column, Scalar):
            raise Unsuited(f'field "{path}" is not stored as a plain value')
        return self._leaf(node, config, column, sample)

    def _leaf(self, node: Node, config: Node, column: Scalar, sample: list[Any]) -> Leaf:
        kind = node["type"]
        # A float column cannot tell 5 from 5.0, which only these two kinds of field take alike.
        as_floats = kind == "float" or (kind == "decimal" and column.type != pa.string())
        seen = Counter(float if as_floats and type(value) is int else type(value) for value in sample)
        usable = [cls for cls, _ in seen.most_common() if cls in _DECODED and (as_floats or cls is not float)]
        spelled = usable[0] if usable else _BARE.get(kind, int if column.kind == "integer" else str)
        as_stored = _BARE.get(kind) is spelled and spelled in column.native and _DECODED[spelled] == column.type
        rules = (node.keys() - _INERT_KEYS) | (config.keys() - _INERT_SETTINGS)
        if as_stored and not rules:
            return Leaf(_DECODED[spelled], column)
        validate = _validate_all(node, config)
        if kind == "decimal" and spelled is float:
            self.reads_decimals_as_floats = True
            # Whatever passes as 5 passes as 5.0, but not the other way round.
            return Leaf(pa.float64(), column, lambda xs: validate([int(x) if x.is_integer() else x for x in xs]))
        iso_text = kind in ("date", "datetime") and spelled is str and _ISO_COLUMNS.get(column.kind) == kind
        return Leaf(_DECODED[spelled], column, validate, as_stored and rules <= _BOUNDS, iso_text)

    def _object(self, node: Node, config: Node, column: Struct, sample: list[dict[str, Any]], path: str) -> Object:
        if unknown := sorted(config.keys() - _INERT_SETTINGS - _LEAF_SETTINGS):
            raise Unsuited(f"the model sets {unknown[0]}")
        if list(node["fields"]) != list(column.columns):
            raise Unsuited("the table's columns are not the model's fields")
        seen = Counter(chain.from_iterable(sample))
        members, read = [], Counter[str | int]()
        for name, field in node["fields"].items():
            where, inner, stored = f"{path}.{name}".lstrip("."), field["schema"], column.columns[name]
            paths = core.input_paths(name, field, config)
            read.update({steps[0] for steps in paths})
            if any(len(steps) > 1 or read[steps[0]] > 1 for steps in paths):
                raise Unsuited(f'field "{where}" has an alias path, or shares its key')
            key = max((str(steps[0]) for steps in paths), key=seen.__getitem__)
            default = _default(field, config, stored, where)
            inner = inner["schema"] if inner["type"] == "default" else inner
            wire = self.wire(inner, config, stored, [record[key] for record in sample if key in record], where)
            members.append(Member(key, wire, _takes_null(inner, config, stored), default))
            if members[-1].tells_null_from_missing:
                self.marked_keys.add(key)
        ignores = (node.get("extra_behavior") or config.get("extra_fields_behavior") or "ignore") == "ignore"
        types = {key: _ignored_type(key, sample) for key in seen if ignores and key not in read}
        ignored = {key: kind for key, kind in types.items() if kind is not None}
        self.ignores_keys |= bool(ignored)
        return Object(tuple(members), ignored, column, self.marked_keys)


def _check_leaf(node: Node, path: str) -> None:
    function = core.function_of(node)
    if (function and not core.is_pydantics(function)) or "missing" in node:
        raise Unsuited(f'field "{path}" has a Python validator')
    if node["type"] not in _LEAF_NODES:
        raise Unsuited(f'field "{path}" is a {node["type"]}' if path else "the model is not a plain object")
    for child in core.children(node):
        _check_leaf(child, path)


def _validate_all(node: Node, config: Node) -> ValidateAll:
    return SchemaValidator({"type": "list", "items_schema": node}, config).validate_python  # type: ignore[arg-type]


def _takes_null(node: Node, config: Node, column: Column) -> bool:
    if not column.nullable or node["type"] == "nullable":
        return column.nullable
    try:
        return _validate_all(node, config)([None]) == [None]
    except ValidationError:
        return False


def _default(field: Node, config: Node, column: Column, path: str) -> pa.Array | None:
    node = field["schema"]
    if node["type"] != "default":
        return None if field.get("required", True) else pa.nulls(1, column.type)
    if node.get("default_factory", list) not in EMPTY_FACTORIES or node.get("on_error", "raise") != "raise":
        raise Unsuited(f'field "{path}" has a default factory')
    misfits = Misfits()
    try:
        if node.get("validate_default", config.get("validate_default")):
            value = SchemaValidator(node, config).get_default_value().value  # type: ignore[arg-type, union-attr]
        else:
            value = node["default_factory"]() if "default_factory" in node else node["default"]
    except ValidationError:
        return None
    stored = column.build([value], misfits)
    return None if misfits.values or misfits.keys else stored


def _ignored_type(key: str, sample: list[dict[str, Any]]) -> pa.DataType | None:
    try:
        kind = value_type([{key: record.get(key)} for record in sample]).field(0).type
    except (TypesDisagree, UnicodeError, RecursionError):
        return None
    return _without_null_type(kind) if len(str(kind)) <= _LARGEST_IGNORED_TYPE else None


def _without_null_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _without_null_type(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_without_null_type(kind.value_type))
    return pa.string() if pa.types.is_null(kind) else kind
