"""The simple operations.

Each is one tight loop over a list of rows. That is about as fast as generated code, since no call is made for a
row, and the user's text is only ever data.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from fastjsonl.errors import SetupError
from fastjsonl.transforms.conversions import FAILURES, Conversion, find_conversion, read_numerals, to_string
from fastjsonl.transforms.recipe import Recipe

_REFERENCE = re.compile(r"\$\{([^{}]+)\}")


@dataclass(frozen=True)
class Work:
    """The records that are objects, with their places among all the records."""

    rows: list[dict[Any, Any]]
    places: Sequence[int]
    now: datetime
    identify: Callable[[int], bytes]
    notes: Counter[tuple[str, str]]


Operation = Callable[[Work], None]


def compile_operations(recipe: Recipe) -> tuple[Operation, ...]:
    return (
        *_renamings(recipe.rename),
        *(partial(_convert, field, find_conversion(field, name)) for field, name in recipe.convert.items()),
        *(partial(_default, field, value) for field, value in recipe.defaults.items()),
        *(_addition(field, value) for field, value in recipe.add.items()),
        *([partial(_select, recipe.select)] if recipe.select else []),
        *(partial(_drop, field) for field in recipe.drop),
    )


def mentioned_keys(recipe: Recipe) -> frozenset[str]:
    references = (name for value in recipe.add.values() if isinstance(value, str) for name in _REFERENCE.findall(value))
    return frozenset(references).union(
        recipe.rename,
        recipe.rename.values(),
        recipe.convert,
        recipe.defaults,
        recipe.add,
        recipe.select or (),
        recipe.drop,
    )


def run_operations(
    operations: Sequence[Operation], records: list[Any], now: datetime, identify: Callable[[int], bytes]
) -> Counter[tuple[str, str]]:
    """Reshape the records in place, and count what is worth reporting."""
    if not operations:
        return Counter()
    rows = [record for record in records if type(record) is dict]
    if len(rows) == len(records):
        work = Work(records, range(len(records)), now, identify, Counter())
    else:
        work = Work(rows, [i for i, record in enumerate(records) if type(record) is dict], now, identify, Counter())
    for operation in operations:
        operation(work)
    if work.rows is not records:
        for place, row in zip(work.places, work.rows, strict=True):
            records[place] = row
    return +work.notes


def _renamings(renames: dict[str, str]) -> Iterator[Operation]:
    # A name that is both given up and taken is first set aside, under a key that no JSON object can have.
    taken = set(renames.values())
    yield from (partial(_set_aside, old) for old in renames if old in taken)
    yield from (partial(_rename, old, (old,) if old in taken else old, new) for old, new in renames.items())


def _set_aside(field: str, work: Work) -> None:
    aside = (field,)
    for row in work.rows:
        if field in row:
            row[aside] = row.pop(field)


def _rename(field: str, key: str | tuple[str], new: str, work: Work) -> None:
    missing = overwritten = 0
    for row in work.rows:
        if key not in row:
            missing += 1
            continue
        if new in row and row[new] is not None and row[new] != row[key]:
            overwritten += 1
        row[new] = row.pop(key)
    work.notes[field, "missing for rename"] += missing
    work.notes[new, "overwritten by rename"] += overwritten


def _convert(field: str, conversion: Conversion, work: Work) -> None:
    if numbers := read_numerals(work.rows, field, conversion.result):
        for row, number in zip(work.rows, numbers, strict=True):
            row[field] = number
        return
    result, function = conversion.result, conversion.function
    missing = failed = 0
    for row in work.rows:
        value = row.get(field)
        if value is None:
            missing += field not in row
        elif type(value) is not result:
            try:
                row[field] = function(value)
            except FAILURES:
                failed += 1
    work.notes[field, "missing for convert"] += missing
    work.notes[field, f"not convertible to {conversion.name}"] += failed


def _default(field: str, value: Any, work: Work) -> None:
    mutable = isinstance(value, dict | list)
    for row in work.rows:
        if row.get(field) is None:
            row[field] = deepcopy(value) if mutable else value


def _addition(field: str, value: Any) -> Operation:
    if value == "now()":
        return partial(_add_now, field)
    if value == "uuid()":
        return partial(_add_uuid, field)
    if not isinstance(value, str) or "${" not in value:
        return partial(_add_literal, field, value)
    if whole := _REFERENCE.fullmatch(value):
        return partial(_add_copy, field, whole[1])
    parts = _REFERENCE.split(value)
    if any("${" in text for text in parts[::2]):
        raise SetupError(f'"add" gives "{field}" the text "{value}", in which a "${{" does not begin a "${{field}}".')
    return partial(_add_text, field, parts[0], tuple(zip(parts[1::2], parts[2::2], strict=True)))


def _add_literal(field: str, value: Any, work: Work) -> None:
    mutable = isinstance(value, dict | list)
    for row in work.rows:
        row[field] = deepcopy(value) if mutable else value


def _add_now(field: str, work: Work) -> None:
    _add_literal(field, work.now.astimezone(UTC).isoformat(), work)


def _add_uuid(field: str, work: Work) -> None:
    salt = hashlib.blake2b(field.encode(errors="surrogatepass"), digest_size=16).digest()
    for place, row in zip(work.places, work.rows, strict=True):
        x = hashlib.blake2b(work.identify(place), digest_size=16, salt=salt).hexdigest()
        # Marked as version 4, which is the one that models ask for.
        row[field] = f"{x[:8]}-{x[8:12]}-4{x[13:16]}-{'89ab'[int(x[16], 16) % 4]}{x[17:20]}-{x[20:]}"


def _add_copy(field: str, source: str, work: Work) -> None:
    missing = 0
    for row in work.rows:
        if source in row:
            row[field] = row[source]
        else:
            missing += 1
    work.notes[source, f"missing for add of {field}"] += missing


def _add_text(field: str, head: str, parts: tuple[tuple[str, str], ...], work: Work) -> None:
    sources = dict(parts)
    for row in work.rows:
        text = head
        for source, tail in parts:
            value = row.get(source)
            if type(value) is not str:
                if value is None:
                    break
                value = str(value) if type(value) is int else to_string(value)
            text = f"{text}{value}{tail}"
        else:
            row[field] = text
            continue
        if missing := [(source, f"missing for add of {field}") for source in sources if source not in row]:
            work.notes.update(missing)
        else:
            row[field] = None


def _select(fields: list[str], work: Work) -> None:
    kept: list[dict[Any, Any]] = [{} for _ in work.rows]
    for field in fields:
        missing = 0
        for row, selected in zip(work.rows, kept, strict=True):
            if field in row:
                selected[field] = row[field]
            else:
                missing += 1
        work.notes[field, "missing for select"] += missing
    work.rows[:] = kept


def _drop(field: str, work: Work) -> None:
    for row in work.rows:
        row.pop(field, None)
