"""The type that holds every value of a shape unaltered."""

from dataclasses import dataclass, field
from types import NoneType

from fastjsonl.inference.formats import Format, is_unicode
from fastjsonl.inference.keys import data_keys, is_mapping
from fastjsonl.inference.shape import Shape, all_values

_INT64_BITS = 63
_FLOAT64_BITS = 53
_SCALARS = (bool, int, float, str)
_TEXT_FORMATS: tuple[Format, ...] = ("date", "AwareDatetime", "NaiveDatetime", "UUID")


@dataclass(frozen=True)
class Container:
    """`list[item]` or `dict[str, item]`."""

    kind: type
    item: "Hint"


@dataclass(frozen=True)
class Member:
    key: str
    hint: "Hint"
    required: bool


@dataclass(frozen=True)
class Model:
    """A class, yet to be named. Two are the same if they have the same members, in any order."""

    members: tuple[Member, ...] = field(compare=False)
    allows_extra: bool = False
    _identity: frozenset[Member] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_identity", frozenset(self.members))


Hint = tuple[str | Container | Model, ...]
"""The branches of a union; a string is the name of a ready-made type."""

ANY: Hint = ("Any",)


def table_model(shape: Shape) -> Model:
    """The model of whole records. It keeps keys that are data as extras."""
    extras = data_keys(shape)
    # Pydantic cannot look up a key that has a lone surrogate.
    members = _members(shape, [key for key in shape.fields if key not in extras and is_unicode(key)])
    return Model(members, allows_extra=shape.has_unlisted_keys or bool(extras) or not shape.fields)


def _members(shape: Shape, keys: list[str]) -> tuple[Member, ...]:
    def member(key: str, values: Shape) -> Member:
        required = values.count == shape.objects and NoneType not in values.types
        return Member(key, _hint(values, nullable=not required), required)

    return tuple(member(key, shape.fields[key]) for key in keys)


def _hint(shape: Shape | None, *, nullable: bool = False, verbatim: bool = False) -> Hint:
    """With `verbatim`, the values end up in text, where a renamed key or `1.0` for `1` would show."""
    if shape is None or shape.opaque or shape.types <= {NoneType}:
        return ANY
    types = shape.types - {NoneType}
    single = None if verbatim else _single_type(shape, types)
    branches = (single,) if single else _union(shape, types)
    return (*branches, "None") if nullable or NoneType in shape.types else branches


def _single_type(shape: Shape, types: frozenset[type]) -> str | Container | Model | None:
    if types == {list}:
        return Container(list, _hint(shape.items))
    if types == {dict}:
        if is_mapping(shape):
            return Container(dict, _hint(all_values(shape)))
        return Model(_members(shape, list(shape.fields)))
    if types == {str}:
        for name in _TEXT_FORMATS:
            if name in shape.formats:
                return name
    # Where there is text, `formats` tells whether it is all cells of the type; where there is none, it has them all.
    if types <= {bool, str} and "bool" in shape.formats:
        return "bool"
    if types <= {int, str} and "int" in shape.formats and shape.int_bits <= _INT64_BITS:
        return "int"
    if types <= {int, float, str} and "float" in shape.formats and shape.int_bits <= _FLOAT64_BITS:
        return "float"
    return None


def _union(shape: Shape, types: frozenset[type]) -> Hint:
    if types <= {int, float} and shape.int_bits > (_FLOAT64_BITS if float in types else _INT64_BITS):
        # No numeric column holds these, and the extra branch makes the column text.
        types |= {str}
    branches: list[str | Container] = [kind.__name__ for kind in _SCALARS if kind in types]
    if list in types:
        branches.append(Container(list, _hint(shape.items, verbatim=True)))
    if dict in types:
        branches.append(Container(dict, ANY))
    return tuple(branches)
