"""A file's content as the lanes read it: UTF-8, decompressed, with a JSON array as one line for each element.

Offsets, lengths and hashes of ingested bytes all refer to this content.
"""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from fastjsonl.settings import MIB, TableSettings
from fastjsonl.sources.codecs import decompressed
from fastjsonl.sources.files import SourceFile, UnreadableFile
from fastjsonl.sources.json_array import array_lines

HEAD_SIZE = 64 << 10
_FORMATS = {"jsonl": "jsonl", "ndjson": "jsonl", "json": "json", "csv": "csv", "tsv": "tsv", "tab": "tsv"}
# Mistakes that spoil every line of a file, with what to do about each.
_NOT_UTF_8 = re.compile(rb"\xff\xfe[ -~\r\n]?\x00|\xfe\xff\x00|\x00\x00\xfe\xff|(?:[ -~]\x00){4}|(?:\x00[ -~]){4}")
_NOT_JSON_LINES = {
    rb"PK\x03\x04": "it is a zip archive: give it a name that ends in .zip",
    rb"PAR1\x15": "it is a Parquet file",
    rb"[^\n]*\}[ \t]*\r[\r \t]*\{[^\n]*\n?\Z": "its lines end in a bare CR: convert the line ends to LF or CRLF",
    rb"(\xef\xbb\xbf)?\s*\{[ \t\r]*\n\s*\"[^\n]*:": (
        "it is pretty-printed JSON, with an object spread over many lines: rewrite it with one on each line (jq -c .)"
    ),
    rb"(\xef\xbb\xbf)?\s*\[[ \t\r]*\n\s*\{": 'it is a JSON array: name it .json, or set format = "json"',
}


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
        stream = plain if settings.encoding == "utf-8" else _joined(_transcoded(plain, settings.encoding))
        head = stream.read(HEAD_SIZE)
        if _NOT_UTF_8.match(head):
            wide = "utf-32" if b"\0\0" in head[:4] else "utf-16"
            raise UnreadableFile(f'it looks like {wide.upper()}, not {settings.encoding}: set encoding = "{wide}"')
        verbatim = stream is raw and file.zip_entry is None
        chunks = _chunks(head, stream)
        if kind == "json" and re.match(rb"(\xef\xbb\xbf)?\s*\[", head):
            yield Content(_joined(array_lines(chunks, max_line_size)), "json", False, b"", raw)
        elif kind in ("csv", "tsv"):
            if re.match(rb"[^\r\n]*\r(?!\n)", head):
                chunks, head = (chunk.replace(b"\r", b"\n") for chunk in chunks), head.replace(b"\r", b"\n")
            yield Content(_joined(chunks), kind, False, head, raw)
        else:
            _refuse_other_layouts(head)
            if verbatim:
                stream.seek(0)
            yield Content(stream if verbatim else _joined(chunks), "jsonl", verbatim, head, raw)


def _refuse_other_layouts(head: bytes) -> None:
    # One whole record on a line of its own shows that the rest is worth judging line by line.
    if not re.search(rb"(?m)^(\xef\xbb\xbf)?\{[^\r\n]*\}[ \t]*\r?$", head):
        for pattern, cause in _NOT_JSON_LINES.items():
            if re.match(pattern, head):
                raise UnreadableFile(cause)


def _chunks(head: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    yield head
    yield from iter(partial(stream.read, MIB), b"")


def _transcoded(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    """Bytes that the encoding lacks pass through, and reject only their own line."""
    try:
        for text in codecs.iterdecode(_chunks(b"", stream), encoding, "surrogateescape"):
            yield text.encode("utf-8", "surrogateescape")
    except UnicodeError as error:
        raise UnreadableFile(f"it is not valid {encoding} ({getattr(error, 'reason', error)})") from None


def _joined(chunks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Chunks(chunks))


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count
