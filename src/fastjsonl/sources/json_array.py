"""Split a JSON array into lines, one for each element, without holding the array or changing an element's text."""

import json
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain

import orjson

from fastjsonl.sources.files import UnreadableFile

_SPACE = " \t\r\n"
_AFTER = re.compile(r"[ \t\r\n]*(?:(,)[ \t\r\n]*|\])")
_OBJECT_OPENING = re.compile(r'\{[ \t\r\n]*"[^"]*"')
_LINE_BREAK = re.compile(r"[\r\n][ \t\r\n]*")
_STRUCTURE = re.compile(r'\\.|["\[\]{},]', re.DOTALL)
_CUT_SHORT = "the array is cut short"
# A fault this near the end of the text may be only a number, word or escape that the next chunk completes.
_LONGEST_TOKEN = 16
# Only where each element ends matters here, so numbers are not converted.
_decode = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode


def array_lines(chunks: Iterator[bytes], max_size: int) -> Iterator[bytes]:
    """`chunks` follow the opening bracket.

    They are read as Latin-1, which keeps JSON's structure, so that bad UTF-8 rejects only its own element.
    """
    texts = (chunk.decode("latin-1") for chunk in chunks)
    text, count, closed = "", 0, False
    while not closed:
        text, elements = text.lstrip(_SPACE), list[str]()
        at, closed = (1, True) if not count and text.startswith("]") else (0, False)
        fault, too_deep = _CUT_SHORT, False
        try:
            while not closed:
                if len(elements) == 1:
                    at = _take_alike(text, len(elements[0]), at, elements)
                end = _decode(text, at)[1]
                if (after := _AFTER.match(text, end)) is None:
                    raise json.JSONDecodeError("a comma or ] must follow it", text, len(text) - _left(text, end))
                elements.append(text[at:end])
                at, closed = after.end(), not after[1]
        except json.JSONDecodeError as error:
            if error.pos < len(text) and not error.msg.startswith("Unterminated string"):
                fault = error.msg.removesuffix(" at")
                if error.pos < len(text) - _LONGEST_TOKEN:
                    raise _damaged(count + len(elements), fault) from None
        except RecursionError:
            too_deep = True
        if elements:
            joined = "\0".join(elements)
            joined = _LINE_BREAK.sub("", joined) if "\n" in joined or "\r" in joined else joined
            yield (joined.replace("\0", "\n") + "\n").encode("latin-1")
        text, count = text[at:], count + len(elements)
        if closed:
            break
        if too_deep or len(text) > max_size + _LONGEST_TOKEN:
            text, closed = yield from _past_the_limits(chain([text], texts), count)
            count += 1
        elif more := _at_least(texts, len(text)):
            text += more
        else:
            raise _damaged(count, fault)
    if any(rest.strip(_SPACE) for rest in chain([text], texts)):
        raise UnreadableFile('text follows its JSON array; if each line is a record, set format = "jsonl"')


def _take_alike(text: str, end: int, start: int, elements: list[str]) -> int:
    """Add the objects that are set apart as the second is from the first, and return where they end.

    Splitting there is a guess, but a stretch that begins an element and parses is that very element.
    """
    if not (opening := _OBJECT_OPENING.match(text, start)) or "\0" in text:
        return start
    gap = text[end:start]
    guesses = text[start:].replace(gap + opening[0], "\0" + opening[0]).split("\0")[:-1]
    parsed: list[object] = []
    with suppress(ValueError):
        parsed.extend(map(bool, map(orjson.loads, guesses)))
    elements += guesses[: len(parsed)]
    return start + sum(map(len, guesses[: len(parsed)])) + len(gap) * len(parsed)


def _past_the_limits(texts: Iterator[str], count: int) -> Generator[bytes, None, tuple[str, bool]]:
    """Pass on an element that the parser cannot take, so that it is rejected alone.

    Returns the text after it, and whether the array is closed.
    """
    depth, quoted, text = 0, False, ""
    for more in texts:
        text += more
        for token in _STRUCTURE.finditer(text):
            if token[0] == '"':
                quoted = not quoted
            elif not quoted and not depth and token[0] in ",]":
                yield _on_one_line(text[: token.start()].rstrip(_SPACE)) + b"\n"
                return text[token.end() :], token[0] == "]"
            elif not quoted:
                depth += (token[0] in "[{") - (token[0] in "]}")
        whole = len(text) - (len(text) - len(text.rstrip("\\"))) % 2
        yield _on_one_line(text[:whole])
        text = text[whole:]
    raise _damaged(count, _CUT_SHORT)


def _on_one_line(text: str) -> bytes:
    # A line break within a string is a fault, and stays one as a tab.
    return _LINE_BREAK.sub("\t", text).encode("latin-1")


def _left(text: str, start: int) -> int:
    return len(text[start:].lstrip(_SPACE))


def _at_least(texts: Iterator[str], size: int) -> str:
    """Doubling the text keeps the time for a long element linear."""
    parts = []
    while size >= 0 and (text := next(texts, None)) is not None:
        parts.append(text)
        size -= len(text)
    return "".join(parts)


def _damaged(count: int, fault: str) -> UnreadableFile:
    return UnreadableFile(f"its JSON array is damaged at element {count + 1}: {fault}")
