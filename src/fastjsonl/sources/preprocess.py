"""File pre-processors: checks on a whole file, before any of its lines is read."""

import hashlib
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from fastjsonl.errors import FilePreprocessError
from fastjsonl.sources import remote
from fastjsonl.sources.files import SourceFile

_MD5_LINE = re.compile(r"MD5 ?\((?P<named>.*)\) ?= ?(?P<last>\w{32})|\\?(?P<first>\w{32})(?:\s+\*?(?P<name>.*))?", re.I)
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
        """Open the file that has this one's name and then `suffix`. Raises OSError when there is none."""
        address = self._file.location.address
        if not remote.is_url(address):
            return Path(address + suffix).open("rb")
        path, mark, query = address.partition("?") if address.startswith("http") else (address, "", "")
        return remote.download(path + suffix + mark + query)


FilePreprocessFn = Callable[[InputFile], object]


def validate_md5_sidecar(file: InputFile) -> None:
    """Refuse a file unless `<file>.md5` holds the MD5 of its raw bytes."""
    try:
        with file.open_sidecar(".md5") as sidecar:
            text = sidecar.read(_SIDECAR_LIMIT).decode("utf-8-sig", "replace")
    except OSError:
        raise FilePreprocessError(f"Missing MD5 sidecar for {file.path}", f"cannot read {file.path}.md5") from None
    entries = [match for line in text.splitlines() if (match := _MD5_LINE.fullmatch(line.strip()))]
    if len(entries) > 1:
        entries = [e for e in entries if Path(e["named"] or e["name"] or "").name == Path(file.path).name]
    if not entries:
        raise FilePreprocessError(f"Unreadable MD5 sidecar for {file.path}", "it holds no checksum for this file")
    expected = (entries[0]["last"] or entries[0]["first"]).lower()
    with file.open() as stream:
        actual = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()  # type: ignore[call-overload]
    if actual != expected:
        raise FilePreprocessError(f"MD5 mismatch for {file.path}", f"expected {expected}, got {actual}")
