"""Choose files by their relative paths."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from functools import cache

_SIDECARS = (".md5", ".md5sum", ".sha1", ".sha256", ".sha512", ".crc")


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
