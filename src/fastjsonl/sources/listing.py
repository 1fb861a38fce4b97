"""List what one input holds: a folder, a file, a stream or a URL."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import xxhash

from fastjsonl.errors import SetupError, printable
from fastjsonl.sources import remote
from fastjsonl.sources.files import Location, SourceFile
from fastjsonl.sources.patterns import is_never_data
from fastjsonl.sources.streams import chunks_of

_Identity = tuple[int, int]


@dataclass(frozen=True)
class Input:
    """One `-i`: a folder's files, named by relative path, or a single file."""

    files: list[SourceFile]
    is_folder: bool = False


def list_input(address: str, scratch: Callable[[], Path], output: Path | None, source_name: str | None) -> Input:
    """Streams are copied to the `scratch` folder, so that they can be read like files."""
    if address == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise SetupError("the input - means standard input, but nothing is piped in")
        return Input([_spooled(sys.stdin.buffer, scratch(), source_name)])
    if remote.is_url(address):
        is_folder, objects = remote.list_objects(address)
        names = (name for name in objects if not (is_folder and is_never_data(name)))
        return Input([_remote_file(name, objects[name], scratch) for name in names], is_folder)
    path = Path(address).absolute()
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            dataset = _identity(output.stat()) if output and output.exists() else None
            if _identity(status) == dataset:
                raise SetupError(f"{address} is both the input and the dataset: give the output a folder of its own")
            return Input(list(_walk(str(path), "", {_identity(status)}, dataset)), is_folder=True)
        if stat.S_ISREG(status.st_mode):
            return Input([SourceFile(printable(path.name), Location.of(str(path), status), status.st_size)])
        with path.open("rb") as pipe:
            return Input([_spooled(pipe, scratch(), source_name)])
    except OSError as error:
        hint = ". To choose files by a pattern, give their folder and --file-glob" if "*" in address else ""
        raise SetupError(f"cannot read the input {address}: {error.strerror}{hint}") from None


def _identity(status: os.stat_result) -> _Identity:
    return status.st_dev, status.st_ino


def _walk(folder: str, prefix: str, above: set[_Identity], dataset: _Identity | None) -> Iterator[SourceFile]:
    """Files below a folder. What cannot be reached comes with its trouble; a folder's name then ends in /."""
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not is_never_data(entry.name)]
    for entry in entries:
        name = prefix + printable(entry.name)
        try:
            # Only its name can tell that a broken link, say to a disk that is not mounted, stood for a folder.
            if entry.is_dir() or (entry.is_symlink() and "." not in entry.name and not entry.is_file()):
                name += "/"
            status = entry.stat()
            if stat.S_ISREG(status.st_mode):
                yield SourceFile(name, Location.of(entry.path, status), status.st_size)
            elif not stat.S_ISDIR(status.st_mode):
                yield SourceFile.unreachable(name, entry.path, "it is no regular file: give a pipe its own -i")
            elif _identity(status) in above:
                yield SourceFile.unreachable(f"{name[:-1]} (a link that loops, not followed)", entry.path, "it loops")
            elif _identity(status) != dataset:
                yield from _walk(entry.path, name, above | {_identity(status)}, dataset)
        except OSError as error:
            why = f"its link cannot be followed ({error.strerror})" if entry.is_symlink() else str(error.strerror)
            yield SourceFile.unreachable(name, entry.path, why)


def _remote_file(name: str, listed: remote.Listed, scratch: Callable[[], Path]) -> SourceFile:
    if listed.trouble:
        return SourceFile.unreachable(name, listed.url, listed.trouble)
    if listed.size is not None:
        return SourceFile(name, Location(listed.url, listed.size, listed.version), listed.size)
    folder = scratch()
    try:
        return remote.read_whole(listed.url, lambda stream: _spooled(stream, folder, name, listed.url))
    except OSError as error:
        return SourceFile.unreachable(name, listed.url, str(error))


def _spooled(stream: IO[bytes], folder: Path, name: str | None, origin: str | None = None) -> SourceFile:
    path, hasher = folder / f"stream-{os.urandom(8).hex()}", xxhash.xxh3_128()
    with path.open("wb") as copy:
        for data in chunks_of(stream):
            hasher.update(data)
            copy.write(data)
    size, digest = path.stat().st_size, hasher.hexdigest()
    return SourceFile(printable(name or f"stdin-{digest[:16]}"), Location(str(path), size, digest, origin=origin), size)
