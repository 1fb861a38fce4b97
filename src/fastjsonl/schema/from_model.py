"""The columns of a Pydantic model, read from its core schema."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
from pydantic import BaseModel

from fastjsonl.errors import SetupError, suggest
from fastjsonl.schema import core, scalars
from fastjsonl.schema.columns import JSON, Column, ListOf, MapOf, Scalar, Struct
from fastjsonl.schema.core import CoreSchema, Node
from fastjsonl.schema.values import plain

_SCALARS = {
    "bool": scalars.BOOLEAN,
    "int": scalars.INTEGER,
    "float": scalars.NUMBER,
    "str": scalars.STRING,
    "bytes": scalars.BINARY,
    "date": scalars.DATE,
    "time": scalars.TIME,
    "timedelta": scalars.DURATION,
    "uuid": scalars.UUID_TEXT,
    "url": scalars.STRING,
    "multi-host-url": scalars.STRING,
    "none": scalars.NULL,
}
_OPAQUE = replace(JSON, nullable=False)


class PydanticToPyArrow:
    """Converts a model to the Arrow schema of its table."""

    def convert(self, model: type[BaseModel]) -> pa.Schema:
        return pa.schema(model_columns(model).type)


def model_columns(model: type[BaseModel]) -> Struct:
    """The columns of a model's table. A root that is no object fills one column, `root`."""
    column = root_column(model)
    return column if is_row(column) else Struct(columns={"root": column})  # type: ignore[return-value]


def root_column(model: type[BaseModel]) -> Column:
    """The column that would hold whole dumps of the model."""
    schema = CoreSchema(model)
    return _Reader(schema).column(schema.root, top=True)


def is_row(column: Column) -> bool:
    return isinstance(column, Struct) and not column.positional and not column.nullable


def with_json_columns(struct: Struct, names: Sequence[str]) -> Struct:
    """Store the named fields as JSON text. A dotted name reaches into structs and lists of them."""

    def change(column: Column, path: str, name: str) -> Column:
        if isinstance(column, ListOf):
            return replace(column, item=change(column.item, path, name))
        columns = column.columns if isinstance(column, Struct) else {}
        head, _, rest = (path, "", "") if path in columns else path.partition(".")
        if not isinstance(column, Struct) or head not in columns:
            raise SetupError(f'json_columns names "{name}", which is not a field.{suggest(head, columns)}')
        old = columns[head]
        new = change(old, rest, name) if rest else replace(JSON, nullable=old.nullable, comment=old.comment)
        return column.with_column(head, new)

    for name in names:
        struct = change(struct, name, name)  # type: ignore[assignment]
    return struct


class _Reader:
    def __init__(self, schema: CoreSchema) -> None:
        self.schema = schema

    def column(self, node: Node, top: bool = False) -> Column:
        node = self.schema.resolve(node)
        if not top and self.schema.on_cycle(node):
            return _OPAQUE if self._is_record(node) else JSON
        column = self._validated(node, top)
        if (encoder := core.encoder_of(node)) and isinstance(column, Scalar):
            return scalars.encoded(column, encoder)
        if serializer := core.serializer_of(node):
            column = self._serialized(column, serializer, self._is_record(node), top)
        if isinstance(column, Struct) and not column.columns and not top:
            return replace(JSON, nullable=column.nullable)
        return column

    def _is_record(self, node: Node) -> bool:
        if node["type"].startswith("function-") and "schema" in node:
            return self._is_record(self.schema.resolve(node["schema"]))
        return node["type"] in core.RECORD_TYPES and not node.get("root_model")

    def _serialized(self, column: Column, serializer: Node, of_record: bool, top: bool) -> Column:
        returned = serializer.get("return_schema")
        if returned is None and core.function_of(serializer).__module__ == "pydantic.functional_validators":
            returned = serializer.get("schema")  # PlainValidator and SkipValidation keep the declared type here
        given = self.column(returned) if returned else JSON
        untyped = given.kind in ("json", "map")
        if of_record and isinstance(column, Struct) and untyped and (top or serializer["type"] == "function-wrap"):
            # It may add, drop or rename any key.
            optional = {name: replace(own, nullable=True) for name, own in column.columns.items()}
            return replace(column, columns=optional, keeps_extra=True)
        passes_none = column.nullable and serializer.get("when_used") == "unless-none"
        return replace(given, nullable=given.nullable or passes_none)

    def _validated(self, node: Node, top: bool) -> Column:
        match node["type"]:
            case kind if kind in _SCALARS:
                return _SCALARS[kind]
            case "datetime":
                return scalars.NAIVE if node.get("tz_constraint") == "naive" else scalars.INSTANT
            case "decimal" if "decimal_places" in node:
                digits = node.get("max_digits", scalars.MAX_DECIMAL_DIGITS)
                return scalars.decimal(max(digits, node["decimal_places"], 1), node["decimal_places"])
            case "decimal":
                return scalars.NUMBER
            case "literal" | "enum":
                members = node["expected"] if node["type"] == "literal" else node["members"]
                return _union([scalars.for_class(type(plain(member))) or _OPAQUE for member in members], literal=True)
            case "is-instance":
                return (isinstance(node["cls"], type) and scalars.for_class(node["cls"])) or _OPAQUE
            case "nullable":
                return replace(self.column(node["schema"] | _digits(node), top), nullable=True)
            case "default":
                column = self.column(node["schema"])
                return replace(column, nullable=column.nullable or node.get("default", ...) is None)
            case "function-before" | "function-after" | "function-wrap" | "function-plain":
                return self._function(node, top)
            case "lax-or-strict":
                return self.column(node["strict_schema"], top)
            case "json-or-python":
                column = self.column(node["python_schema"], top)
                return self.column(node["json_schema"], top) if column == _OPAQUE else column
            case "chain":
                return self.column(node["steps"][-1], top)
            case "json" | "custom-error" if "schema" in node:
                return self.column(node["schema"], top)
            case "union" | "tagged-union":
                return _union([self.column(choice, top) for choice in core.children(node)])
            case "tuple" if node.get("variadic_item_index") is None and node["items_schema"]:
                items = {f"item_{at}": self.column(item) for at, item in enumerate(node["items_schema"])}
                return Struct(columns=items, positional=True)
            case "named-tuple":
                return replace(self._record(node), positional=True)
            case "list" | "set" | "frozenset" | "deque" | "tuple":
                inner = core.children(node)
                bare = len(inner) != 1 or inner[0] == {"type": "any"}
                return _OPAQUE if bare else ListOf(item=self.column(inner[0]))
            case "dict" | "ordered-dict" if "keys_schema" in node:
                key = self.column(node["keys_schema"])
                if not isinstance(key, Scalar) or key.nullable or key.kind == "json":
                    return _OPAQUE
                return MapOf(key=key, value=self.column(node.get("values_schema", {"type": "any"})))
            case "model" | "dataclass":
                column = self.column(node["schema"], top)
                if isinstance(column, Struct) and not node.get("root_model"):
                    allows = node.get("config", {}).get("extra_fields_behavior") == "allow"
                    own_dump = top and core.overrides(node["cls"], "model_dump")
                    return replace(column, keeps_extra=column.keeps_extra or allows or own_dump)
                return column
            case "model-fields" | "dataclass-args" | "typed-dict":
                return self._record(node)
        return JSON if node["type"] in ("any", "json") else _OPAQUE

    def _function(self, node: Node, top: bool) -> Column:
        function = core.function_of(node)
        name = getattr(function, "__qualname__", "")
        if core.is_pydantics(function):
            if name.startswith("IPvAny"):
                return scalars.IP
            if name.startswith("NameEmail"):
                return scalars.STRING
        elif node["type"] == "function-wrap" and "__get_pydantic_core_schema__" in name:
            return _OPAQUE  # a custom type, which may give anything
        if "schema" not in node:
            return _OPAQUE
        # Behind a validator, a decimal's constraints are functions around it. They still give its column.
        rules = getattr(node["function"]["function"], "keywords", {}) if core.is_pydantics(function) else {}
        return self.column(node["schema"] | _digits(rules | node), top)

    def _record(self, node: Node) -> Struct:
        columns = {}
        for name, field in core.fields_of(node).items():
            if not field.get("serialization_exclude") and not field.get("init_only"):
                absent = field.get("required") is False and field["schema"]["type"] != "default"
                columns[name] = self._field(field, field["schema"], absent or "serialization_exclude_if" in field)
        for field in node.get("computed_fields", ()):
            columns[field["property_name"]] = self._field(field, field["return_schema"], False)
        return Struct(columns=columns, keeps_extra=node.get("extra_behavior") == "allow")

    def _field(self, field: Node, node: Node, may_be_absent: bool) -> Column:
        column = self.column(node)
        comment = field.get("metadata", {}).get("pydantic_js_updates", {}).get("description")
        return replace(column, nullable=column.nullable or may_be_absent, comment=comment)


def _digits(node: Node) -> Node:
    return {key: node[key] for key in ("max_digits", "decimal_places") if key in node}


def _union(branches: Sequence[Column], literal: bool = False) -> Column:
    nullable = any(branch.nullable for branch in branches)
    distinct: list[Column] = []
    for branch in branches:
        if branch.kind != "null" and (required := replace(branch, nullable=False)) not in distinct:
            distinct.append(required)
    structs = [branch for branch in distinct if isinstance(branch, Struct) and not branch.positional]
    simple = [branch for branch in distinct if isinstance(branch, Scalar)]
    kinds = {kind for branch in distinct for kind in branch.kind.split(" | ")}
    if len(distinct) <= 1:
        merged = distinct[0] if distinct else scalars.NULL
    elif structs == distinct:
        names = dict.fromkeys(name for struct in structs for name in struct.columns)
        columns = {name: _union([struct.columns.get(name, scalars.NULL) for struct in structs]) for name in names}
        merged = Struct(columns=columns, keeps_extra=any(struct.keeps_extra for struct in structs))
    elif kinds in ({"integer", "number"}, {"integer", "string"}) or (
        literal and kinds <= {"integer", "number", "string", "boolean"}
    ):
        merged = scalars.mixed(simple)
    else:
        merged = JSON
    return replace(merged, nullable=nullable)
