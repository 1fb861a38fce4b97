"""A file's content as the lanes read it: UTF-8, decompressed, with a JSON array as one line for each element.

Offsets, lengths and hashes of ingested bytes all refer to this content.
"""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO

from fastjsonl.settings import MIB, TableSettings
from fastjsonl.sources.codecs import decompressed
from fastjsonl.sources.files import SourceFile, UnreadableFile
from fastjsonl.sources.header import HEADER_LIMIT, SEPARATORS
from fastjsonl.sources.json_array import array_lines
from fastjsonl.sources.streams import chunks_of, joined

_HEAD_SIZE = 64 << 10
_FORMATS = {"jsonl": "jsonl", "ndjson": "jsonl", "json": "json", "csv": "csv", "tsv": "tsv", "tab": "tsv"}
_ARRAY = re.compile(rb"\s*\[")
_FIRST_ROW_ENDS_IN_CR = re.compile(rb'(?:[^"\r\n]+(?![^"\r\n])|"[^"]*")*\r+[^\r\n]')
# Mistakes that spoil every line of a file, with what to do about each.
_WIDE_TEXT = re.compile(rb"(?:\xff\xfe|\xfe\xff)[^\n]{0,200}?\n?\0|\0\0\xfe\xff|(?:[ -~]\0){4}|(?:\0[ -~]){4}")
_NOT_JSON_LINES = {
    rb"PK\x03\x04": "it is a zip archive, which is read only under a name that ends in .zip, and not from another one",
    rb"PAR1\x15": "it is a Parquet file",
    rb"(?=[^\n]*\n?\Z)[^\n]*\}[ \t]*\r[\r \t]*\{": "its lines end in a bare CR: convert the line ends to LF or CRLF",
    rb'\s*\{[ \t\r]*\n\s*"[^\n]*:': (
        "it is pretty-printed JSON, with an object spread over many lines: rewrite it with one on each line (jq -c .)"
    ),
    rb"\s*\[[ \t\r]*\n\s*\{": 'it is a JSON array: name it .json, or set format = "json"',
    rb"(?:[^\n]*\n){1,5}[\[{][ \t\r]*\n\s*[{\"]": "text stands before its JSON, which is spread over many lines",
}
# The last element of an array looks like a record too.
_RECORD_LINE = re.compile(rb"(?m)^[ \t]*\{[^\r\n]*\}[ \t]*\r?$(?!\s*\])")


@dataclass(frozen=True)
class Content:
    """`verbatim` content is the file's own bytes, and can be read by ranges. `head` is how it begins."""

    stream: IO[bytes]
    format: str
    verbatim: bool
    head: bytes
    raw: IO[bytes]

    def skip_to(self, offset: int) -> None:
        """Go to an offset, from the start."""
        if self.verbatim:
            self.stream.seek(offset)
        else:
            while offset and (data := self.stream.read(min(offset, MIB))):
                offset -= len(data)


def format_of(name: str, settings: TableSettings) -> str:
    suffixes = reversed(name.rpartition("/")[2].lower().split(".")[1:])
    return settings.format or next((_FORMATS[suffix] for suffix in suffixes if suffix in _FORMATS), "jsonl")


@contextmanager
def open_content(file: SourceFile, settings: TableSettings, max_line_size: int) -> Iterator[Content]:
    """Raises UnreadableFile, also in the middle of reading."""
    kind = format_of(file.name, settings)
    with decompressed(file) as (plain, raw):
        stream = plain if settings.encoding == "utf-8" else joined(_transcoded(plain, settings.encoding))
        head = stream.read(HEADER_LIMIT if kind in SEPARATORS else _HEAD_SIZE)
        if _WIDE_TEXT.match(head):
            wide = json.detect_encoding(head)
            raise UnreadableFile(f'it looks like {wide.upper()}, not {settings.encoding}: set encoding = "{wide}"')
        verbatim = stream is raw and file.zip_entry is None
        chunks: Iterator[bytes] = chain([head], chunks_of(stream))
        opening = head.removeprefix(codecs.BOM_UTF8)
        if kind == "json" and (array := _ARRAY.match(opening)):
            elements = array_lines(chain([opening[array.end() :]], chunks_of(stream)), max_line_size)
            yield Content(joined(elements), "json", False, b"", raw)
        elif kind in SEPARATORS:
            if _FIRST_ROW_ENDS_IN_CR.match(head):
                chunks, head = (chunk.replace(b"\r", b"\n") for chunk in chunks), head.replace(b"\r", b"\n")
            yield Content(joined(chunks), kind, False, head, raw)
        else:
            _refuse_other_layouts(opening)
            if verbatim:
                stream.seek(0)
            yield Content(stream if verbatim else joined(chunks), "jsonl", verbatim, head, raw)


def _refuse_other_layouts(head: bytes) -> None:
    # One whole record on a line of its own shows that the rest is worth judging line by line.
    if not _RECORD_LINE.search(head):
        for pattern, cause in _NOT_JSON_LINES.items():
            if re.match(pattern, head):
                raise UnreadableFile(cause)


def _transcoded(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    """Bytes that the encoding lacks pass through, and reject only their own line."""
    try:
        for text in codecs.iterdecode(chunks_of(stream), encoding, "surrogateescape"):
            yield text.encode("utf-8", "surrogateescape")
    except UnicodeError as error:
        raise UnreadableFile(f"it is not valid {encoding} ({getattr(error, 'reason', error)})") from None
