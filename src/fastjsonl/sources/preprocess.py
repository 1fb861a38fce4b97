"""File pre-processors: checks on a whole file, before any of its lines is read."""

import hashlib
import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from fastjsonl.errors import FilePreprocessError
from fastjsonl.sources import remote
from fastjsonl.sources.files import SourceFile
from fastjsonl.sources.streams import chunks_of

_HEX = "[0-9a-f]{32}"
_MD5_LINE = re.compile(rf"MD5 ?\((?P<named>.*)\) ?= ?(?P<last>{_HEX})|\\?(?P<first>{_HEX})(\s+\*?(?P<name>.*))?", re.I)
_SIDECAR_LIMIT = 1 << 20


@dataclass(frozen=True)
class InputFile:
    """What a pre-processor is given."""

    _file: SourceFile

    @property
    def path(self) -> str:
        """The file's path relative to the input."""
        return self._file.name

    def open(self) -> AbstractContextManager[IO[bytes]]:
        """Open the file's raw bytes, still compressed."""
        return self._file.open()

    def open_sidecar(self, suffix: str) -> AbstractContextManager[IO[bytes]]:
        """Open the file that has this one's name and then `suffix`. Raises FileNotFoundError when there is none."""
        address = self._file.location.origin or self._file.location.address
        if remote.is_url(address):
            return remote.read_whole(remote.with_suffix(address, suffix), lambda stream: io.BytesIO(stream.read()))
        return Path(address + suffix).open("rb")


FilePreprocessFn = Callable[[InputFile], object]


def validate_md5_sidecar(file: InputFile) -> None:
    """Refuse a file unless `<file>.md5` holds the MD5 of its raw bytes."""
    try:
        with file.open_sidecar(".md5") as sidecar:
            text = sidecar.read(_SIDECAR_LIMIT).decode("utf-8-sig", "replace")
    except FileNotFoundError:
        raise FilePreprocessError(f"Missing MD5 sidecar for {file.path}", f"cannot read {file.path}.md5") from None
    except OSError as error:
        raise FilePreprocessError(f"Unreadable MD5 sidecar for {file.path}", error.strerror or str(error)) from None
    entries = [match for line in text.splitlines() if (match := _MD5_LINE.fullmatch(line.strip()))]
    if len(entries) > 1:
        entries = [e for e in entries if Path(e["named"] or e["name"] or "").name == Path(file.path).name]
    if not entries:
        raise FilePreprocessError(f"Unreadable MD5 sidecar for {file.path}", "it holds no checksum for this file")
    expected = (entries[0]["last"] or entries[0]["first"]).lower()
    md5 = hashlib.md5(usedforsecurity=False)
    with file.open() as stream:
        for data in chunks_of(stream):
            md5.update(data)
    if (actual := md5.hexdigest()) != expected:
        raise FilePreprocessError(f"MD5 mismatch for {file.path}", f"expected {expected}, got {actual}")
