"""Arrow values as the text that PostgreSQL reads, a whole column at a time. A null stays null."""

import binascii
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

_UNITS = {"s": " seconds", "ms": " milliseconds", "us": " microseconds"}


def scalar_text(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_binary(kind):
        return concat("\\x", _hex(values))
    if pa.types.is_duration(kind):
        return concat(values.cast(pa.int64()).cast(pa.string()), _UNITS[kind.unit])
    if pa.types.is_timestamp(kind) and kind.tz:
        # Formatting with a zone is many times slower, and the zone is always UTC.
        return concat(values.view(pa.timestamp(kind.unit)).cast(pa.string()), "+00:00")
    return values.cast(pa.string())


def concat(*pieces: pa.Array | str, separator: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*pieces, separator)


def escape(text: pa.Array, escapes: Mapping[str, str]) -> pa.Array:
    """Apply the replacements in order. Most text needs none, and looking is far cheaper than replacing."""
    data = text_bytes(text)
    for character, escaped in escapes.items():
        if character.encode() in data:
            text = pc.replace_substring(text, character, escaped)
    return text


def text_bytes(text: pa.Array) -> bytes:
    """The values of a string or binary array, end to end."""
    if not len(text):
        return b""
    _, offsets, data = text.buffers()
    bounds = memoryview(offsets)[4 * text.offset : 4 * (text.offset + len(text) + 1)].cast("i")
    return bytes(memoryview(data)[bounds[0] : bounds[-1]])


def list_items(lists: pa.Array) -> pa.Array:
    """The items of a list array, or the entries of a map array, end to end."""
    return lists.values[lists.offsets[0].as_py() : lists.offsets[-1].as_py()]


def join_items(lists: pa.Array, items: pa.Array, brackets: str) -> pa.Array:
    """Put `items`, the text of `list_items(lists)`, back into their lists, with commas and brackets."""
    offsets = pc.subtract(lists.offsets, lists.offsets[0])
    grouped = pa.ListArray.from_arrays(offsets, items, mask=lists.is_null() if lists.null_count else None)
    return concat(brackets[0], pc.binary_join(grouped, ","), brackets[1])


def fill_null(text: pa.Array, word: str) -> pa.Array:
    return text.fill_null(word) if text.null_count else text


def _hex(values: pa.Array) -> pa.Array:
    bounds = pa.Array.from_buffers(pa.int32(), len(values) + 1, [None, values.buffers()[1]], offset=values.offset)
    offsets = pc.multiply_checked(pc.subtract(bounds, bounds[0]), pa.scalar(2, pa.int32()))
    digits = pa.py_buffer(binascii.hexlify(text_bytes(values)))
    text = pa.Array.from_buffers(pa.string(), len(values), [None, offsets.buffers()[1], digits])
    return pc.if_else(values.is_valid(), text, None)
