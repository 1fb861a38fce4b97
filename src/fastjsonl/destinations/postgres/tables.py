"""Empties a table and gives it a layout, in place, so that what users have hung on it survives."""

import uuid

from psycopg import sql

from fastjsonl.destinations.postgres.connection import Connection
from fastjsonl.destinations.postgres.layout import Layout
from fastjsonl.destinations.postgres.views import views_set_aside

_KEY_PREFIX = "_fastjsonl_key_"
_OUR_INDEXES = """
    SELECT indexrelid::regclass::text FROM pg_index JOIN pg_class c ON c.oid = indexrelid
    WHERE indrelid = %s::regclass AND starts_with(relname, %s)
"""
# From PostgreSQL 18 on, NOT NULL is a constraint that depends on its column.
_COLUMNS_AND_USE = """
    SELECT attname, EXISTS (
        SELECT FROM pg_depend
        WHERE refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum
        AND (classid, objid) NOT IN (SELECT tableoid, oid FROM pg_constraint WHERE contype = 'n')
    )
    FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
"""


def prepare_table(connection: Connection, table: sql.Identifier, old: Layout | None, new: Layout) -> list[str]:
    """Leave the table empty, with the new layout. `old` is None if it does not exist. Returns the problems."""
    if old is None:
        old = Layout({}, [], [])
        connection.execute(sql.SQL("CREATE TABLE {} ()").format(table))
    else:
        # ONLY, and no CASCADE: tables that inherit from this one or refer to it are the user's.
        connection.execute(sql.SQL("TRUNCATE ONLY {}").format(table))
    if old.unique_by != new.unique_by:
        for index in _our_indexes(connection, table):
            connection.execute(sql.SQL("DROP INDEX {}").format(sql.SQL(index)))
    kept = _alter_columns(connection, table, old, new)
    if new.unique_by and not _our_indexes(connection, table):
        name = sql.Identifier(_KEY_PREFIX + uuid.uuid4().hex)
        key = sql.SQL(",").join(map(sql.Identifier, new.unique_by))
        connection.execute(sql.SQL("CREATE UNIQUE INDEX {} ON {} ({})").format(name, table, key))
    return [f'column "{name}" left the dataset; it stays, all null, because a view or index uses it' for name in kept]


def _our_indexes(connection: Connection, table: sql.Identifier) -> list[str]:
    return [index for (index,) in connection.execute(_OUR_INDEXES, [table.as_string(), _KEY_PREFIX])]


def _alter_columns(connection: Connection, table: sql.Identifier, old: Layout, new: Layout) -> list[str]:
    """Returns the columns that should have gone, but are in use."""
    in_use: dict[str, bool] = dict(connection.execute(_COLUMNS_AND_USE, [table.as_string()]))
    removed = [name for name in old.types if name in in_use and name not in new.types]
    kept = [name for name in removed if in_use[name]]
    was_required = [name for name in old.required if name in in_use and (name in new.types or name in kept)]
    retyped = [name for name in new.types if name in in_use and new.types[name] != old.types.get(name)]

    def alter(action: str, names: list[str]) -> None:
        actions = [sql.SQL(action).format(sql.Identifier(name), sql.SQL(new.types.get(name, ""))) for name in names]
        if actions:
            connection.execute(sql.SQL("ALTER TABLE {} {}").format(table, sql.SQL(",").join(actions)))

    alter("DROP COLUMN {}", [name for name in removed if name not in kept])
    alter("ADD COLUMN {} {}", [name for name in new.types if name not in in_use])
    with views_set_aside(connection, table, retyped):
        alter("ALTER COLUMN {} TYPE {} USING NULL", retyped)
    alter("ALTER COLUMN {} DROP NOT NULL", [name for name in was_required if name not in new.required])
    alter("ALTER COLUMN {} SET NOT NULL", [name for name in new.required if name not in was_required])
    return kept
