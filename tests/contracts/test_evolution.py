import pyarrow as pa
import pytest

from fastjsonl.contracts import SchemaDefinition, SchemaField
from fastjsonl.schema.compare import evolution_faults


def schema(spelling):
    return SchemaDefinition([SchemaField("f", spelling)]).to_arrow()


@pytest.mark.parametrize(
    ("stored", "new", "faults"),
    [
        ("struct<a:long,b:date>", "struct<b:date,a:long>", []),
        ("array<struct<a:long not null>>", "array<struct<a:long,b:string>>", []),
        ("struct<a:long>", "struct<a:long,b:struct<c:long not null>>", []),
        ("struct<a:long>", "struct<b:long>", ['"f.a" was removed or renamed']),
        ("array<struct<a:integer>>", "array<struct<a:long>>", ['"f[].a" changed from integer to long']),
        ("array<long>", "long", ['"f" changed from array<long> to long']),
        ("map<string,long>", "map<string,long not null>", ['"f{value}" is no longer nullable']),
        (
            "struct<a:long>",
            "struct<a:long,b:long not null>",
            ['"f.b" was added but is not nullable, and stored rows have no value for it'],
        ),
    ],
)
def test_only_changes_that_stored_rows_can_follow_are_allowed(stored, new, faults):
    assert evolution_faults(schema(stored), schema(new)) == faults


def test_child_names_and_metadata_are_ignored():
    stored = pa.schema([pa.field("f", pa.list_(pa.field("element", pa.string())), metadata={"comment": "old"})])
    assert evolution_faults(stored, schema("array<string>")) == []


def test_json_text_is_not_the_same_type_as_plain_text():
    plain, json = (pa.schema([pa.field("f", pa.string(), metadata={"pydantic_type": t})]) for t in ("uuid", "json"))
    assert evolution_faults(plain, json) == ['"f" changed from string to JSON text']
    assert evolution_faults(json, plain) == ['"f" changed from JSON text to string']
    assert evolution_faults(plain, schema("string")) == []
