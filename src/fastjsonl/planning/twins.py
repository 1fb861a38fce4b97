"""A file beside its compressed copy is one file, as after `gzip -k` or in the middle of a log rotation."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from fastjsonl.settings import CODEC_SUFFIXES, MIB
from fastjsonl.sources.blocks import Reader
from fastjsonl.sources.files import SourceFile, UnreadableFile


def twins(files: Sequence[SourceFile], reader: Reader) -> dict[str, str]:
    """The names of the files to leave out, each with that of a file that holds all of its content."""
    groups = defaultdict(list)
    for file in sorted(files, key=lambda file: file.name):
        if not file.archive:
            stem, dot, suffix = file.name.rpartition(".")
            groups[stem if dot + suffix.lower() in CODEC_SUFFIXES else file.name].append(file)
    found: dict[str, str] = {}
    for group in groups.values():
        for one, other in combinations(group, 2):
            if one.name not in found and other.name not in found:
                found |= _held(one, other, reader)
    return found


def _held(one: SourceFile, other: SourceFile, reader: Reader) -> dict[str, str]:
    """Of two that are equal, the first is kept. An empty file is a copy of nothing, and a damaged one is refused."""
    try:
        with reader.open(one) as first, reader.open(other) as second:
            is_alike = False
            while (ours := first.stream.read(MIB)) == (theirs := second.stream.read(MIB)) and ours:
                is_alike = True
    except UnreadableFile:
        return {}
    if (is_alike or theirs) and ours.startswith(theirs):
        return {other.name: one.name}
    if (is_alike or ours) and theirs.startswith(ours):
        return {one.name: other.name}
    return {}
