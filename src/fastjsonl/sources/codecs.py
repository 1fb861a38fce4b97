"""Decompression, streamed."""

import bz2
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from isal import igzip, isal_zlib

from fastjsonl.settings import MIB
from fastjsonl.sources.files import SourceFile, UnreadableFile
from fastjsonl.sources.streams import joined

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_STEP = 128 << 10


def _open_streams(new_decompressor: Callable[[], Any], raw: IO[bytes]) -> IO[bytes]:
    """BZ2File and LZMAFile take padding, or damage early in a later stream, for the end of the file."""

    def inflate() -> Iterator[bytes]:
        data = b""
        while data := data or raw.read(_STEP):
            if data := data.lstrip(b"\0"):
                decompressor = new_decompressor()
                yield decompressor.decompress(data, MIB)
                while not decompressor.eof:
                    data = raw.read(_STEP) if decompressor.needs_input else b""
                    if decompressor.needs_input and not data:
                        raise EOFError("it ends in the middle of a stream")
                    yield decompressor.decompress(data, MIB)
                data = decompressor.unused_data

    return joined(inflate())


_CODECS: dict[str, tuple[bytes, tuple[str, ...], Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", (".gz", ".tgz"), igzip.open),
    "zstd": (rb"\x28\xb5\x2f\xfd", (".zst", ".zstd"), partial(_open_streams, zstd.ZstdDecompressor)),
    "bz2": (rb"BZh\d(1AY&SY|\x17rE8P)", (".bz2", ".tbz2"), partial(_open_streams, bz2.BZ2Decompressor)),
    "xz": (rb"\xfd7zXZ\x00", (".xz", ".txz"), partial(_open_streams, lzma.LZMADecompressor)),
}
_DAMAGE: tuple[Any, ...] = (
    OSError,
    EOFError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    NotImplementedError,  # zipfile raises these two on a damaged header
    UnicodeDecodeError,
)


def _codec_of(name: str, head: bytes) -> str | None:
    """The codec that a file's first bytes show or, failing that, the one that its name promises."""
    shown = (codec for codec, (magic, _, _) in _CODECS.items() if re.match(magic, head))
    named = (codec for codec, (_, suffixes, _) in _CODECS.items() if name.lower().endswith(suffixes))
    return next(shown, None) or next(named, None)


@contextmanager
def decompressed(file: SourceFile) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file's content and its raw stream, which may be one. What stops the reading leaves as an UnreadableFile."""
    codec = None
    try:
        with file.open() as raw:
            head = raw.read(16)
            raw.seek(0)
            codec = _codec_of(file.name, head)
            if codec is None:
                yield raw, raw
            elif not head:
                raise EOFError("it has no bytes at all")
            else:
                with _CODECS[codec][2](raw) as stream:
                    yield stream, raw
    except FileNotFoundError:
        raise UnreadableFile("it vanished during the run") from None
    except _DAMAGE as error:
        if isinstance(error, OSError) and (error.errno or not codec):
            raise UnreadableFile(error.strerror or str(error)) from None
        raise UnreadableFile(f"its {codec or 'zip'} data is damaged or cut short ({error})") from None
