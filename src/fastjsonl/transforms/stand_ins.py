"""Carries through JSONata the values that it has no type for.

A date goes in as ISO text, and is a date again wherever that text comes out whole.

JSONata's numbers are doubles, so a large integer goes in as a nearby double that stands for it alone, and is put
back wherever that double, or its spelling, comes out. The expression runs twice, with doubles from below and from
above. If the two results differ, they depend on digits that JSONata never saw, and there is no right answer to give.

A float that remembers its digits, for a Decimal field, goes in as a plain one. A second run, with a double that stands
for it alone, shows where it was copied, and there it gets its digits back.
"""

import math
import re
import struct
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any

import orjson

_EXACT = 2**53
_SMALL, _APART = 3 * 2**50 + 271_828_182_845, 2**24
_SPELLING = re.compile(r"[0-9](?:\.[0-9]+)?e\+[0-9]+|[0-9]{16,}")
_TOO_EXACT = (
    "the result depends on the last digits of {}, which JSONata cannot compute with. "
    "Convert the field to a string first, or use a custom function"
)


def is_plain(value: Any) -> bool:
    """Whether a value is sure to need no stand-ins."""
    try:
        orjson.dumps(value, option=orjson.OPT_STRICT_INTEGER | orjson.OPT_PASSTHROUGH_DATETIME)
    except TypeError:
        return False
    return True


def evaluate_with_stand_ins(evaluate: Callable[[Any], Any], spell: Callable[[float], str], value: Any) -> Any:
    leaves = list(_leaves(value))
    texts = {leaf for leaf in leaves if type(leaf) is str}
    dates = {text: leaf for leaf in leaves if isinstance(leaf, date) and (text := leaf.isoformat()) not in texts}
    # Those just short of the limit get stand-ins too, or the stand-in of one just past it could be taken for them.
    integers = sorted({leaf for leaf in leaves if type(leaf) is int and abs(leaf) > _EXACT - 2**32})
    if any(map(_has_digits, leaves)):
        evaluate = partial(_keeping_digits, evaluate)

    def run(doubles: dict[int, float]) -> Any:
        originals: dict[Any, Any] = {double: integer for integer, double in doubles.items()} | dates
        digits = {spell(abs(double)): str(abs(integer)) for integer, double in doubles.items()}

        def hide(leaf: Any) -> Any:
            if type(leaf) is int:
                return doubles.get(leaf, leaf)
            return leaf.isoformat() if isinstance(leaf, date) else leaf

        def respell(text: str) -> str:
            if not digits or text in texts:
                return text
            return _SPELLING.sub(lambda match: digits.get(match[0], match[0]), text)

        def restore(leaf: Any) -> Any:
            if leaf in originals:
                return originals[leaf]
            return respell(leaf) if type(leaf) is str else leaf

        return _replace(evaluate(_replace(value, hide, str)), restore, respell)

    def absorbs_a_sum() -> bool:
        """A large double swallows `+ 1` and comes out as if it were copied. A smaller stand-in shows the sum."""
        small = {
            integer: (_SMALL + rank * _APART) * (1.0 if integer > 0 else -1.0) for rank, integer in enumerate(integers)
        }
        try:
            numbers = [abs(leaf) - _SMALL for leaf in _leaves(run(small)) if type(leaf) in (int, float)]
        except ValueError:
            return False
        return any(-_APART < number < len(small) * _APART and number % _APART for number in numbers)

    if not integers or max(-integers[0], integers[-1]) <= _EXACT:
        return run({})
    # The steps are uneven so that the difference of two integers cannot come out the same both times.
    below = run({integer: _nudge(integer, rank - len(integers)) for rank, integer in enumerate(integers)})
    above = run({integer: _nudge(integer, 2 * rank + 1) for rank, integer in enumerate(integers)})
    if not _agree(below, above) or absorbs_a_sum():
        raise ValueError(_TOO_EXACT.format("an integer past 2^53"))
    return below


def _has_digits(leaf: Any) -> bool:
    return isinstance(leaf, float) and type(leaf) is not float


def _keeping_digits(evaluate: Callable[[Any], Any], value: Any) -> Any:
    written = {Decimal(str(leaf)): leaf for leaf in _leaves(value) if _has_digits(leaf)}
    doubles, last = {}, -math.inf
    for number in sorted(written):
        doubles[number] = last = math.nextafter(max(last, float(number)), math.inf)
    originals = {double: written[number] for number, double in doubles.items()}

    plain = evaluate(_replace(value, lambda leaf: float(leaf) if _has_digits(leaf) else leaf, str))
    marked = evaluate(_replace(value, lambda leaf: doubles[Decimal(str(leaf))] if _has_digits(leaf) else leaf, str))
    restored = _replace(marked, lambda leaf: originals.get(leaf, leaf), str)
    if not _agree(plain, restored):
        raise ValueError(_TOO_EXACT.format("a number with more digits than a double holds"))
    return _with_copies(plain, restored)


def _with_copies(plain: Any, restored: Any) -> Any:
    """What was computed comes from `plain`, which no stand-in has disturbed."""
    if type(plain) is dict:
        return {key: _with_copies(item, restored[key]) for key, item in plain.items()}
    if type(plain) is list:
        return list(map(_with_copies, plain, restored))
    return restored if _has_digits(restored) else plain


def _nudge(integer: int, steps: int) -> float:
    """The double that lies so many doubles above the one nearest to an integer."""
    (bits,) = struct.unpack("q", struct.pack("d", max(-1e300, min(integer, 1e300))))
    return float(struct.unpack("d", struct.pack("q", bits + (steps if integer > 0 else -steps)))[0])


def _leaves(value: Any) -> Iterator[Any]:
    for item in value.values() if type(value) is dict else value if type(value) is list else (value,):
        if type(item) is dict or type(item) is list:
            yield from _leaves(item)
        else:
            yield item


def _replace(value: Any, leaf: Callable[[Any], Any], key: Callable[[str], str]) -> Any:
    if type(value) is dict:
        return {key(name): _replace(item, leaf, key) for name, item in value.items()}
    if type(value) is list:
        return [_replace(item, leaf, key) for item in value]
    return leaf(value)


def _agree(one: Any, other: Any) -> bool:
    if one == other:
        return True
    if type(one) is type(other) is dict:
        return one.keys() == other.keys() and all(_agree(item, other[key]) for key, item in one.items())
    if type(one) is type(other) is list:
        return len(one) == len(other) and all(map(_agree, one, other))
    if {type(one), type(other)} in ({float}, {int, float}):
        return (abs(one) < _EXACT and math.isclose(one, other)) or (math.isnan(one) and math.isnan(other))
    return False
