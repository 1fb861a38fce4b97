"""Split a JSON array into lines, one for each element, without holding the array or changing an element's text."""

import json
import re
from collections.abc import Iterator

from fastjsonl.sources.files import UnreadableFile

_OPENING = re.compile(r"(?:\xef\xbb\xbf)?\s*\[")
_SPACE = re.compile(r"[ \t\r\n]*")
_AFTER = re.compile(r"[ \t\r\n]*(?:(,)[ \t\r\n]*|\])")
_LINE_BREAK = re.compile(r"[\r\n][ \t\r\n]*")
# Only where each element ends matters here, so numbers are not converted.
_decode = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode


def array_lines(chunks: Iterator[bytes], max_size: int) -> Iterator[bytes]:
    """Bytes are read as Latin-1, which keeps JSON's structure, so that bad UTF-8 rejects only its own element."""
    text = _OPENING.sub("", next(chunks).decode("latin-1"), count=1)
    count, closed = 0, False
    while True:
        elements: list[str] = []
        text = text[_SPACE.match(text).end() :]  # type: ignore[union-attr]
        at, closed = (1, True) if not count and text.startswith("]") else (0, False)
        fault = "the array is cut short"
        try:
            while not closed:
                end = _decode(text, at)[1]
                if (after := _AFTER.match(text, end)) is None:
                    fault = "a comma or ] must follow it" if text[end:].strip() else fault
                    break
                elements.append(text[at:end])
                at, closed = after.end(), not after[1]
        except json.JSONDecodeError as error:
            fault = error.msg if error.pos < len(text) else fault
        except RecursionError:
            raise UnreadableFile(f"element {count + len(elements) + 1} of its array is nested too deeply") from None
        count += len(elements)
        if elements:
            yield (_LINE_BREAK.sub("", "\0".join(elements)).replace("\0", "\n") + "\n").encode("latin-1")
        text = text[at:]
        if closed:
            break
        if len(text) > max_size:
            raise UnreadableFile(f"element {count + 1} of its array is damaged ({fault}) or longer than max_line_size")
        if not (more := _read_at_least(chunks, len(text))):
            raise UnreadableFile(f"its JSON array is damaged at element {count + 1}: {fault}")
        text += more
    if text.strip() or any(chunk.strip() for chunk in chunks):
        raise UnreadableFile('text follows its JSON array; if each line is a record, set format = "jsonl"')


def _read_at_least(chunks: Iterator[bytes], size: int) -> str:
    """Doubling the text keeps the time for a long element linear."""
    data = bytearray()
    while len(data) <= size and (chunk := next(chunks, None)) is not None:
        data += chunk
    return data.decode("latin-1")
