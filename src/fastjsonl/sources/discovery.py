"""Give each table its files."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fastjsonl.errors import SetupError, without_passwords
from fastjsonl.settings import TableSettings
from fastjsonl.sources.files import SourceFile
from fastjsonl.sources.listing import Input
from fastjsonl.sources.patterns import anywhere, matcher


@dataclass
class Found:
    """Each table's files, and the names of those that no table takes."""

    tables: dict[str, list[SourceFile]]
    untaken: list[str] = field(default_factory=list)


def assign(inputs: Sequence[Input], tables: Mapping[str, TableSettings]) -> Found:
    if len(tables) > 1 and not all(given.is_folder for given in inputs):
        raise SetupError(
            f"a single file or stream needs a single model, but there are {len(tables)}: choose one, as in "
            "-m models.py:Sample, or give a folder that holds a folder for each table"
        )
    found = Found({table: [] for table in tables})
    owners: dict[str, SourceFile] = {}
    for given in inputs:
        for table, files in _shares(given, tables).items():
            found.tables[table] += files
            for file in files:
                if owners.setdefault(file.name, file) is not file:
                    raise _clash(owners[file.name], file)
        found.untaken += [file.name for file in given.files if owners.get(file.name) is not file]
    return found


def _clash(*files: SourceFile) -> SetupError:
    places = " and ".join(without_passwords(file.location.origin or file.location.address) for file in files)
    return SetupError(f"two inputs both have {files[0].name}: {places}. Rename one, or give a folder that holds both")


def _shares(given: Input, tables: Mapping[str, TableSettings]) -> dict[str, list[SourceFile]]:
    if not given.is_folder:
        return dict.fromkeys(tables, given.files)
    by_top: dict[str, list[SourceFile]] = defaultdict(list)
    for file in given.files:
        by_top[file.name.partition("/")[0].lower()].append(file)
    shares = {}
    for table, settings in tables.items():
        folder = _folder_of(table, settings)
        own = by_top[folder[0]] if folder else given.files
        if len(tables) == 1 and settings.folder is None and not any("/" in file.name for file in own):
            folder, own = [], given.files
        shares[table] = _take(own, folder, settings)
    return shares


def _folder_of(table: str, settings: TableSettings) -> list[str]:
    names = posixpath.normpath(settings.folder or table).lower().split("/")
    if names[0] in ("", ".."):
        raise SetupError(f'table "{table}": folder must lie below the input, but it is {settings.folder}')
    return [] if names == ["."] else names


def _take(files: list[SourceFile], folder: list[str], settings: TableSettings) -> list[SourceFile]:
    """The table's files, and whatever could not be listed and might hide some of them."""
    excluded = [pattern.rstrip("/") + below for pattern in anywhere(settings.exclude) for below in ("", "/**")]
    wanted, unwanted = matcher(settings.file_glob), matcher(tuple(excluded))
    recursive = any("/" in pattern or "**" in pattern for pattern in settings.file_glob)

    def takes(file: SourceFile) -> bool:
        names = file.name.removesuffix("/").split("/")
        if any(name.lower() != own for name, own in zip(names, folder, strict=False)):
            return False
        if not (path := "/".join(names[len(folder) :])):
            return file.trouble is not None
        return bool(recursive if file.name.endswith("/") else wanted(path)) and not unwanted(path)

    return list(filter(takes, files))
