"""The JSONata step."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

from fastjsonl.errors import SetupError, import_extra
from fastjsonl.transforms.recipe import ExpressionRecipe
from fastjsonl.transforms.stand_ins import evaluate_with_stand_ins, is_plain

_CLOCK = re.compile(r"\$(now|millis)\b")
_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|/\*.*?\*/""", re.DOTALL)
_VARIABLE = re.compile(r"\$(\w+)\s*(\(?)")


class ExpressionError(ValueError):
    """A JSONata expression could not be evaluated for a record."""


@dataclass(frozen=True)
class Expression:
    text: str
    is_batch: bool

    def prepare(self, records: list[Any], now: datetime) -> Callable[[Any], Any]:
        """The function to call with each of these records, or with all of them."""
        evaluate = _compile(_stop_clock(self.text, now))
        return evaluate if is_plain(records) else partial(_evaluate_with_care, evaluate)

    def blame(self, error: Exception) -> Exception:
        return ExpressionError(f"JSONata: {error}")

    def __str__(self) -> str:
        return "the JSONata expression"


def load_expression(recipe: ExpressionRecipe) -> Expression:
    if not recipe.text:
        raise SetupError("the JSONata expression is empty.")
    try:
        _compile(recipe.text)
    except ValueError as error:
        raise SetupError(f"the JSONata expression is not valid: {error}") from None
    uses = _VARIABLE.findall(_QUOTED.sub("", recipe.text))
    # A name that the expression binds also appears somewhere without a call.
    for name in sorted({name for name, call in uses if call} - {name for name, call in uses if not call}):
        if not _is_built_in(name):
            raise SetupError(f"the JSONata expression calls ${name}, which is not a function.")
    return Expression(recipe.text, recipe.mode == "batch")


@lru_cache(maxsize=256)
def _compile(text: str) -> Callable[[Any], Any]:
    evaluate: Callable[[Any], Any] = import_extra("jsonatapy", "jsonata").compile(text).evaluate
    return evaluate


def _is_built_in(name: str) -> bool:
    try:
        _compile(f"${name}()")({})
    except ValueError as error:
        return "T1006" not in str(error)
    return True


def _stop_clock(text: str, now: datetime) -> str:
    """Make `$now()` and `$millis()` give the load's start, as `now()` does."""
    if not _CLOCK.search(text):
        return text
    millis = int(now.replace(microsecond=0).timestamp()) * 1000 + now.microsecond // 1000
    return f"($millis := function() {{{millis}}}; $now := function($p, $z) {{$fromMillis({millis}, $p, $z)}}; {text})"


def _evaluate_with_care(evaluate: Callable[[Any], Any], value: Any) -> Any:
    return evaluate(value) if is_plain(value) else evaluate_with_stand_ins(evaluate, _compile("$string($)"), value)
