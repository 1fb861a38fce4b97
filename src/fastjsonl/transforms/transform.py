"""A transform file, compiled."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

from fastjsonl.errors import RunError, SetupError
from fastjsonl.transforms.expression import Expression, load_expression
from fastjsonl.transforms.function import Function, load_function
from fastjsonl.transforms.operations import Operation, compile_operations, mentioned_keys, run_operations
from fastjsonl.transforms.recipe import Recipe, parse_recipe

Step = Expression | Function


@dataclass(frozen=True)
class Reshaped:
    """What became of a list of records. One that was dropped has neither output nor error."""

    records: list[Any]
    owners: list[int] | None
    """The input index of each output record, ascending; None when they match one to one."""
    errors: dict[int, Exception]
    """By input index. These have no output at all."""
    notes: Counter[tuple[str, str]]
    """How often a field, named first, met the mishap that is named second."""


@dataclass(frozen=True)
class Transform:
    path: Path
    fingerprint: str
    """The file's meaning as text, which comments and layout do not change."""
    functions: tuple[object, ...]
    """The user's functions and classes that it calls."""
    input_keys: frozenset[str] | None
    """Every key that the simple operations mention; None when a later step may read any."""
    operations: tuple[Operation, ...]
    record_steps: tuple[Step, ...]
    batch_steps: tuple[Step, ...]
    """The first step in batch mode, and all that follow it."""

    @property
    def is_batch(self) -> bool:
        return bool(self.batch_steps)

    def apply(self, records: list[Any], now: datetime, identify: Callable[[int], bytes]) -> Reshaped:
        """Run all that comes before the first batch step. The list and its records may be changed.

        `identify(i)` gives bytes that belong to record `i` alone, and are the same in every run.
        """
        reshaped = Reshaped(records, None, {}, run_operations(self.operations, records, now, identify))
        for step in self.record_steps:
            reshaped = _run_on_each(step, reshaped, now)
        return reshaped

    def apply_batch(self, records: list[Any], now: datetime | None = None) -> list[Any]:
        """Run the remaining steps on all of a table's records, as `apply` left them."""
        now = now or datetime.now(UTC)
        for step in self.batch_steps:
            try:
                records = _run_on_all(step, records, now)
            except Exception as error:
                raise RunError(f"transform {self.path}: {step} failed: {type(error).__name__}: {error}") from error
        return records


def load_transform(path: Path, import_module: Callable[[str], ModuleType]) -> Transform:
    """Read, check and compile a transform file."""
    try:
        return _compile(path, parse_recipe(path.read_bytes()), import_module)
    except OSError as error:
        raise SetupError(f"transform {path}: cannot read it: {error.strerror}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise SetupError(f"transform {path}: not valid YAML: {error}") from None
    except SetupError as error:
        raise SetupError(f"transform {path}: {error}") from error.__cause__


def _compile(path: Path, recipe: Recipe, import_module: Callable[[str], ModuleType]) -> Transform:
    operations = compile_operations(recipe)
    steps: list[Step] = []
    if recipe.expression:
        steps.append(load_expression(recipe.expression))
    if recipe.function:
        steps.append(load_function(recipe.function, import_module))
    record_steps = tuple(takewhile(lambda step: not step.is_batch, steps))
    return Transform(
        path=path,
        fingerprint=json.dumps(asdict(recipe)),
        functions=tuple(step.definition for step in steps if isinstance(step, Function)),
        input_keys=None if steps else mentioned_keys(recipe),
        operations=operations,
        record_steps=record_steps,
        batch_steps=tuple(steps[len(record_steps) :]),
    )


def _run_on_each(step: Step, before: Reshaped, now: datetime) -> Reshaped:
    call = step.prepare(before.records, now)
    records: list[Any] = []
    owners: list[int] = []
    errors = dict(before.errors)
    for owner, record in zip(before.owners or range(len(before.records)), before.records, strict=True):
        if owner in errors:
            continue
        try:
            # A null goes on to the model to be rejected; handed back by a step, it would count as dropped.
            result = None if record is None else call(record)
            if type(result) is dict or record is None:
                records.append(result)
                owners.append(owner)
            else:
                several = _as_records(result)
                records += several
                owners += [owner] * len(several)
        except Exception as error:
            errors[owner] = step.blame(error)
            while owners and owners[-1] == owner:
                del records[-1], owners[-1]
    one_to_one = before.owners is None and owners == list(range(len(before.records)))
    return Reshaped(records, None if one_to_one else owners, errors, before.notes)


def _run_on_all(step: Step, records: list[Any], now: datetime) -> list[Any]:
    call = step.prepare(records, now)
    if step.is_batch:
        return _as_records(call(records))
    return [result for record in records for result in ([None] if record is None else _as_records(call(record)))]


def _as_records(result: Any) -> list[Any]:
    if result is None:
        return []
    return list(result) if isinstance(result, list | tuple | Iterator) else [result]
