"""Python names, made from arbitrary text."""

import keyword
import re
import unicodedata
from collections.abc import Container, Iterable
from itertools import chain, count

from pydantic import BaseModel

MAX_LENGTH = 48
# A field would hide these from the annotations after it; linters object to `l`.
_SHADOWED = frozenset({"bool", "dict", "float", "int", "list", "str", "l"})
_PROTECTED_PREFIXES = ("model_dump", "model_validate")
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z](?!s(?![a-z])|v\d)[a-z])")
_IRREGULAR = {"children": "child", "people": "person", "indices": "index", "analyses": "analysis"}
_PLURAL_ENDINGS = (
    (re.compile(r"(ss|us|is|alias|news|series|species|^.{1,2}s)$"), r"\1"),
    (re.compile(r"(movie|cookie|cache)s$"), r"\1"),
    (re.compile(r"(ss|sh|ch|x|status|alias|bus)es$"), r"\1"),
    (re.compile(r"(..)ies$"), r"\1y"),
    (re.compile(r"s$"), ""),
)


def words(text: str) -> list[str]:
    """The text's lower-case words, in characters that Python takes in a name and leaves as they are."""
    spaced = _WORD_BOUNDARY.sub(" ", unicodedata.normalize("NFKC", text))
    lower = unicodedata.normalize("NFKC", spaced.lower())
    kept = "".join(char if _belongs_in_name(char) else " " for char in lower)
    return " ".join(kept.split())[:MAX_LENGTH].split()


def singular(phrase: list[str]) -> list[str]:
    """The phrase with its last word in the singular, as far as common English endings tell."""
    if not phrase:
        return phrase
    *first, last = phrase
    for ending, replacement in _PLURAL_ENDINGS:
        if ending.search(last):
            return [*first, ending.sub(replacement, last)]
    return [*first, _IRREGULAR.get(last, last)]


def camel_case(phrase: list[str]) -> str:
    return unicodedata.normalize("NFKC", "".join(map(str.capitalize, phrase)))[:MAX_LENGTH]


def field_names(keys: list[str]) -> dict[str, str]:
    """A distinct name for each key. A key that is a good name already keeps it."""
    wanted = {key: _field_name(key) for key in keys}
    names = {key: name for key, name in wanted.items() if key == name}
    taken = set(names)
    for key, name in wanted.items():
        if key not in names:
            names[key] = first_free([name], f"{name.rstrip('_')}_", taken)
            taken.add(names[key])
    return names


def first_free(candidates: Iterable[str], stem: str, taken: Container[str]) -> str:
    """The first candidate that is not taken or, failing that, the stem with a number."""
    numbered = (f"{stem}{number}" for number in count(2))
    return next(name for name in chain(candidates, numbered) if name not in taken)


def _field_name(key: str) -> str:
    name = "_".join(words(key)) or "field"
    if not name.isidentifier() or name.startswith(_PROTECTED_PREFIXES):
        return f"field_{name}"
    if keyword.iskeyword(name) or name in _SHADOWED or hasattr(BaseModel, name):
        return f"{name}_"
    return name


def _belongs_in_name(char: str) -> bool:
    return unicodedata.category(char)[0] in "LMN" and f"a{char}".isidentifier()
