"""The table in which a schema records what fastjsonl put there."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from psycopg import sql
from psycopg.types.json import Jsonb

from fastjsonl.destinations.mirror import check_ownership
from fastjsonl.destinations.postgres.connection import Connection
from fastjsonl.destinations.postgres.layout import RECORD_TABLE, Layout

_MARK = "What fastjsonl has delivered to this schema. Do not edit."

# `relation` tells our table from a later one of the same name. Unlike an oid, a regclass survives dump and restore.
_CREATE = """
    CREATE TABLE {record} (
        table_name text PRIMARY KEY,
        relation regclass NOT NULL,
        dataset_id text NOT NULL,
        layout jsonb NOT NULL,
        parts text[] NOT NULL,
        rows_left_out bigint NOT NULL
    );
    COMMENT ON TABLE {record} IS {mark}
"""
_RELATIONS = """
    SELECT relname, c.oid, obj_description(c.oid, 'pg_class')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = %s
"""
_SELECT = "SELECT table_name, relation::oid, dataset_id, layout, parts, rows_left_out FROM {}"


@dataclass(frozen=True)
class Record:
    """What one table holds."""

    dataset_id: str
    layout: Layout
    parts: list[str]
    rows_left_out: int


def claim_tables(
    connection: Connection, schema: str, dataset_id: str | None, tables: Collection[str], *, reset: bool
) -> dict[str, Record]:
    """The records of the schema's fastjsonl tables, provided that this dataset may write `tables` there."""
    relations = {name: (oid, comment) for name, oid, comment in connection.execute(_RELATIONS, [schema])}
    records = {}
    if RECORD_TABLE in relations and relations[RECORD_TABLE][1] == _MARK:
        del relations[RECORD_TABLE]
        rows = connection.execute(sql.SQL(_SELECT).format(sql.Identifier(schema, RECORD_TABLE)))
        for name, oid, owner, layout, parts, rows_left_out in rows:
            if name in relations and relations[name][0] == oid:
                records[name] = Record(owner, Layout(**layout), parts, rows_left_out)
    strangers = {RECORD_TABLE, *tables} & (relations.keys() - records.keys())
    is_ours = {name: record.dataset_id == dataset_id for name, record in records.items()}
    check_ownership(f'PostgreSQL schema "{schema}"', strangers, is_ours, reset=reset)
    return records


def create_record_table(connection: Connection, schema: str) -> None:
    """Create what is missing. IF NOT EXISTS would ask for the right to create even when there is nothing to do."""
    record = sql.Identifier(schema, RECORD_TABLE)
    if not connection.execute("SELECT FROM pg_namespace WHERE nspname = %s", [schema]).rowcount:
        connection.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(schema)))
    if not connection.execute("SELECT WHERE to_regclass(%s) IS NOT NULL", [record.as_string()]).rowcount:
        connection.execute(sql.SQL(_CREATE).format(record=record, mark=_MARK))


def write_record(connection: Connection, schema: str, table: str, record: Record) -> None:
    relation = sql.Identifier(schema, table).as_string()
    values = [table, relation, record.dataset_id, Jsonb(asdict(record.layout)), record.parts, record.rows_left_out]
    # Literals, because psycopg would take a "%" in the schema's name for a parameter.
    statement = sql.SQL("DELETE FROM {0} WHERE table_name = {1}; INSERT INTO {0} VALUES ({2})")
    row = sql.SQL(",").join(map(sql.Literal, values))
    connection.execute(statement.format(sql.Identifier(schema, RECORD_TABLE), table, row))
