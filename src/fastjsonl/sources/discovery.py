"""Find the files of each table."""

import fnmatch
import os
import posixpath
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO

import xxhash

from fastjsonl.errors import SetupError, printable, without_passwords
from fastjsonl.settings import MIB, TableSettings
from fastjsonl.sources import remote
from fastjsonl.sources.files import Location, SourceFile

_SIDECARS = (".md5", ".md5sum", ".sha1", ".sha256", ".sha512", ".crc")


@dataclass
class Input:
    """One `-i`: a folder's files by relative path, or a single file."""

    files: dict[str, SourceFile]
    is_folder: bool


@dataclass
class Found:
    """Each table's files, and the names of those that no table takes."""

    tables: dict[str, list[SourceFile]]
    untaken: list[str] = field(default_factory=list)


def list_input(address: str, scratch: Callable[[], Path], output: Path | None, source_name: str | None) -> Input:
    """List an input. Streams are copied to the `scratch` folder, so that they can be read like files."""
    if address == "-":
        if sys.stdin.isatty():
            raise SetupError("the input - means standard input, but nothing is piped in")
        return _spooled(sys.stdin.buffer, scratch(), source_name)
    if remote.is_url(address):
        return _list_url(address, scratch)
    try:
        status = Path(address).stat()
        if stat.S_ISDIR(status.st_mode):
            skipped = {_identity(output.stat())} if output and output.exists() else set()
            if _identity(status) in skipped:
                raise SetupError(f"{address} is both the input and the dataset: give the output a folder of its own")
            walk = _walk(str(Path(address).absolute()), "", skipped | {_identity(status)})
            return Input({file.name: file for file in walk}, is_folder=True)
        if not stat.S_ISREG(status.st_mode):
            with Path(address).open("rb") as pipe:
                return _spooled(pipe, scratch(), source_name)
    except OSError as error:
        raise SetupError(f"cannot read the input {address}: {error.strerror}") from None
    name = printable(Path(address).name)
    return Input({name: SourceFile(name, Location.of(str(Path(address).absolute()), status), status.st_size)}, False)


def assign(inputs: Sequence[Input], tables: Mapping[str, TableSettings]) -> Found:
    """Give each table its files."""
    if len(tables) > 1 and not all(given.is_folder for given in inputs):
        raise SetupError(
            f"a single file or stream needs a single model, but there are {len(tables)}: choose one, as in "
            "-m models.py:Sample, or give a folder that holds a folder for each table"
        )
    found = Found({table: [] for table in tables})
    owners: dict[str, SourceFile] = {}
    for given in inputs:
        by_top: dict[str, list[SourceFile]] = {}
        for file in given.files.values():
            if not (given.is_folder and is_never_data(file.name)):
                by_top.setdefault(file.name.partition("/")[0].lower(), []).append(file)
        taken: set[str] = set()
        for table, settings in tables.items():
            files = _take(by_top, table, settings, len(tables) == 1) if given.is_folder else given.files.values()
            for file in files:
                if owners.setdefault(file.name, file) is not file:
                    first, second = owners[file.name].location.address, file.location.address
                    raise SetupError(without_passwords(f"two inputs both have {file.name}: {first} and {second}"))
                found.tables[table].append(file)
                taken.add(file.name)
        found.untaken += [file.name for files in by_top.values() for file in files if file.name not in taken]
    found.untaken.sort()
    return found


def is_never_data(name: str) -> bool:
    """Hidden files and checksum sidecars."""
    return name.lower().endswith(_SIDECARS) or name.startswith(".") or "/." in name


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """Match relative paths in any letter case. `*` stays within a folder, and `**` crosses them."""

    def segment(glob: str, last: bool) -> str:
        if glob == "**":
            return ".*" if last else "(?:.*/)?"
        tokens = re.findall(r"\[!?\]?[^\]]*\]|.", glob, re.DOTALL)
        wild = {"*": "[^/]*", "?": "[^/]"}
        body = "".join(wild.get(token) or fnmatch.translate(token)[:-2] for token in tokens)
        return body if last else body + "/"

    def expression(pattern: str) -> str:
        *folders, name = pattern.removeprefix("./").split("/")
        return "".join(segment(glob, False) for glob in folders) + segment(name, True)

    return re.compile("|".join(map(expression, patterns)) or "(?!)", re.IGNORECASE | re.DOTALL).fullmatch


def anywhere(patterns: Iterable[str]) -> tuple[str, ...]:
    """Let the patterns that name no folder match in every folder."""
    return tuple(pattern if "/" in pattern else f"**/{pattern}" for pattern in patterns)


def _take(by_top: dict[str, list[SourceFile]], table: str, settings: TableSettings, alone: bool) -> list[SourceFile]:
    folder = posixpath.normpath(settings.folder or table).lower()
    if folder.startswith(("/", "../")) or folder == "..":
        raise SetupError(f'table "{table}": folder must lie below the input, but it is {settings.folder}')
    wanted, unwanted = matcher(settings.file_glob), matcher(anywhere(settings.exclude))

    def below(prefix: str, files: Iterable[SourceFile]) -> list[SourceFile]:
        inside = ((file, file.name[len(prefix) :]) for file in files if file.name[: len(prefix)].lower() == prefix)
        return [file for file, path in inside if (wanted(path) or path[-1:] in ("", "/")) and not unwanted(path)]

    own = by_top.get(folder.partition("/")[0], [])
    recursive = any("/" in pattern or "**" in pattern for pattern in settings.file_glob)
    if folder == "." or (alone and settings.folder is None and not any("/" in file.name for file in own)):
        return below("", (file for files in by_top.values() for file in files if recursive or "/" not in file.name))
    return below(f"{folder}/", (file for file in own if recursive or file.name.count("/") <= folder.count("/") + 1))


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _walk(folder: str, prefix: str, skipped: set[tuple[int, int]]) -> Iterator[SourceFile]:
    """Files below a folder. One that cannot be reached comes with its trouble; a folder's name then ends in /."""
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not entry.name.startswith(".")]
    for entry in entries:
        name = prefix + printable(entry.name)
        try:
            status = entry.stat()
            if stat.S_ISREG(status.st_mode):
                yield SourceFile(name, Location.of(entry.path, status), status.st_size)
            elif not stat.S_ISDIR(status.st_mode):
                raise OSError(0, "it is no regular file (give a pipe as an input of its own)")
            elif _identity(status) not in skipped:
                name += "/"
                yield from _walk(entry.path, name, skipped | {_identity(status)})
            elif entry.is_symlink():
                yield SourceFile(f"{name} (a link that loops, not followed)", Location(entry.path, 0, ""), 0)
        except OSError as error:
            why = f"its link leads nowhere ({error.strerror})" if entry.is_symlink() else error.strerror
            yield SourceFile(name, Location(entry.path, 0, ""), 0, trouble=why)


def _list_url(url: str, scratch: Callable[[], Path]) -> Input:
    is_folder, objects = remote.list_objects(url)
    files: dict[str, SourceFile] = {}
    for name, (address, size, version) in objects.items():
        if size is None:
            try:
                with remote.download(address) as stream:
                    files |= _spooled(stream, scratch(), name).files
            except OSError as error:
                files[name] = SourceFile(name, Location(address, 0, ""), 0, trouble=without_passwords(str(error)))
        else:
            files[name] = SourceFile(name, Location(address, size, version), size)
    return Input(files, is_folder)


def _spooled(stream: IO[bytes], folder: Path, name: str | None) -> Input:
    path, digest = folder / f"stream-{os.urandom(8).hex()}", xxhash.xxh3_128()
    with path.open("wb") as copy:
        while data := stream.read(MIB):
            digest.update(data)
            copy.write(data)
    name = printable(name or f"stdin-{digest.hexdigest()[:16]}")
    size = path.stat().st_size
    return Input({name: SourceFile(name, Location(str(path), size, digest.hexdigest()), size)}, is_folder=False)
