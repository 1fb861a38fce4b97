"""The members of zip and tar archives, as files of their own. None is ever unpacked by its name."""

import os
import posixpath
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from fastjsonl.errors import printable
from fastjsonl.sources.codecs import decompressed
from fastjsonl.sources.files import Location, SourceFile, UnreadableFile
from fastjsonl.sources.patterns import anywhere, is_never_data, matcher
from fastjsonl.sources.streams import chunks_of

_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_ARCHIVE = re.compile(r"\.(zip|tgz|tbz2|txz|tar(\.(gz|zst|zstd|bz2|xz))?)$", re.IGNORECASE)


def is_archive(name: str) -> bool:
    return _ARCHIVE.search(name) is not None


def list_members(
    archive: SourceFile, patterns: tuple[str, ...], scratch: Callable[[], Path]
) -> tuple[list[SourceFile], list[str]]:
    """The members that the patterns take, and the names of the others. A damaged archive gives itself, refused."""
    try:
        listed = list(
            _zip_members(archive) if archive.name.lower().endswith(".zip") else _tar_members(archive, scratch)
        )
    except UnreadableFile as error:
        return [replace(archive, trouble=str(error))], []
    except tarfile.TarError as error:
        return [replace(archive, trouble=f"the archive is damaged or cut short ({error})")], []
    wanted = matcher(anywhere(patterns))
    taken: dict[str, SourceFile] = {}
    others = []
    for member in listed:
        path = re.sub(r"^(\.\./)+", "", posixpath.normpath(printable(member.name)).lstrip("/"))
        name = f"{archive.name}/{path}"
        if is_never_data(path):
            continue
        if not wanted(path):
            others.append(name)
        elif name in taken:
            return [replace(archive, trouble=f"the archive has two members named {path}")], []
        else:
            taken[name] = replace(member, name=name, archive=archive)
    return list(taken.values()), others


def _zip_members(archive: SourceFile) -> Iterator[SourceFile]:
    with decompressed(archive) as (stream, _), zipfile.ZipFile(stream) as opened:
        for number, info in enumerate(opened.infolist()):
            if b"PK\x01\x02" in info.comment or b"PK\x01\x02" in info.extra or "PK\x01\x02" in info.orig_filename:
                raise zipfile.BadZipFile("an entry of its directory runs into the next")  # which would hide that one
            if info.filename.endswith("/"):
                continue
            trouble = None
            if info.flag_bits & 1:
                trouble = "it is encrypted"
            elif info.compress_type not in _ZIP_METHODS:
                trouble = f"its compression (zip method {info.compress_type}) is not supported"
            yield SourceFile(info.filename, archive.location, info.file_size, zip_entry=number, trouble=trouble)


def _tar_members(archive: SourceFile, scratch: Callable[[], Path]) -> Iterator[SourceFile]:
    archive = _seekable(archive, scratch)
    with decompressed(archive) as (stream, _), tarfile.open(fileobj=stream, mode="r:") as opened:
        for info in opened:
            if not info.isdir():
                plain = info.isreg() and not info.issparse()
                trouble = None if plain else "it is a link, a sparse member or a device, which are not read"
                yield SourceFile(info.name, archive.location, info.size, info.offset_data, trouble=trouble)
        # tarfile takes a damaged header, or a cut between two members, for the end.
        stream.seek(opened.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it lacks its end mark")
        if any(chunk.strip(b"\0") for chunk in chunks_of(stream)):
            raise tarfile.ReadError("more data follows its end mark")


def _seekable(archive: SourceFile, scratch: Callable[[], Path]) -> SourceFile:
    """Inflate a compressed tar once, so that workers can read its members in any order."""
    blocks = _inflate(archive)
    if (first := next(blocks, None)) is None:
        return archive
    path = scratch() / f"archive-{os.urandom(8).hex()}.tar"
    with path.open("wb") as copy:
        copy.write(first)
        copy.writelines(blocks)
    size = path.stat().st_size
    return SourceFile(path.name, Location(str(path), size, archive.location.modified), size)


def _inflate(archive: SourceFile) -> Iterator[bytes]:
    with decompressed(archive) as (stream, raw):
        if stream is not raw:
            yield from chunks_of(stream)
