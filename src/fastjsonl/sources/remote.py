"""Input from URLs, through fsspec."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, TypeVar
from urllib.parse import unquote, urlsplit

from fastjsonl.errors import SetupError, import_extra, without_passwords
from fastjsonl.settings import MIB

_T = TypeVar("_T")
_PAUSES = (0.2, 1.0, 3.0)
_LEAST_AHEAD, _MOST_AHEAD = 128 << 10, 8 * MIB
_CHANGED = "it changed during the run"
# An index page also links to its parent, to its sort orders and to other sites.
_INDEX_ENTRY = re.compile(r"(?:\./)?([^./?#][^/?#]*/?)")


@dataclass(frozen=True)
class Listed:
    """One object. `size` is None if it cannot be read by ranges, and so has to be copied."""

    url: str
    size: int | None = None
    version: str = ""
    trouble: str | None = None


def is_url(address: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]+://", address) is not None


def list_objects(url: str) -> tuple[bool, dict[str, Listed]]:
    """Whether the URL is a folder, and its objects by relative path."""
    try:
        if _is_web(url) and url.endswith("/"):
            return True, dict(_index(url, ""))
        if _is_web(url):
            return False, {unquote(urlsplit(url).path.rpartition("/")[2]): _on_the_web(url)}
        root, info = _filesystem(url)[1].rstrip("/"), _info(url)
        if info["type"] != "directory":
            return False, {root.rpartition("/")[2]: Listed(url, info["size"], _version(info))}
        found = _request(url, lambda store, path: store.find(path, detail=True))
    except OSError as error:
        raise _unusable(url, error) from None
    named = ((path.removeprefix(f"{root}/"), info) for path, info in found.items() if not path.endswith("/"))
    return True, {name: Listed(f"{url.rstrip('/')}/{name}", info["size"], _version(info)) for name, info in named}


def read_whole(url: str, consume: Callable[[IO[bytes]], _T]) -> _T:
    """Stream an object to `consume`, which starts again after a passing fault."""

    def attempt(store: Any, path: str) -> _T:
        with store.open(path, "rb", **({"block_size": 0} if _is_web(url) else {})) as stream:
            return consume(stream)

    return _request(url, attempt)


def with_suffix(url: str, suffix: str) -> str:
    path, mark, query = url.partition("?") if _is_web(url) else (url, "", "")
    return path + suffix + mark + query


def hold_to_version(url: str, version: str) -> None:
    if _version(_info(url)) != version:
        raise OSError(_CHANGED)


class Ranges:
    """Reads an object of this size by ranged requests, which grow for as long as the reading goes straight on."""

    def __init__(self, url: str, size: int) -> None:
        self._url, self._size = url, size
        self._start, self._held, self._ahead = 0, memoryview(b""), _LEAST_AHEAD

    def read_at(self, offset: int, buffer: memoryview) -> int:
        if not 0 <= offset - self._start < len(self._held):
            goes_on = offset == self._start + len(self._held)
            self._ahead = min(2 * self._ahead, _MOST_AHEAD) if goes_on else _LEAST_AHEAD
            end = min(offset + max(len(buffer), self._ahead), self._size)
            data = _request(self._url, lambda store, path: store.cat_file(path, start=offset, end=end))
            if len(data) != end - offset:
                raise OSError(_CHANGED)
            self._start, self._held = offset, memoryview(data)
        data = self._held[offset - self._start :][: len(buffer)]
        buffer[: len(data)] = data
        return len(data)


def _is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def _index(url: str, prefix: str) -> Iterator[tuple[str, Listed]]:
    """The files below an index page. What cannot be reached comes with its trouble; a folder's name ends in /."""
    links = _request(url, lambda store, path: store.ls(path, detail=False))
    for entry in sorted({match[1] for link in links if (match := _INDEX_ENTRY.fullmatch(link.removeprefix(url)))}):
        name = prefix + unquote(entry)
        try:
            yield from _index(url + entry, name) if entry.endswith("/") else [(name, _on_the_web(url + entry))]
        except OSError as error:
            yield name, Listed(url + entry, trouble=str(error))


def _on_the_web(url: str) -> Listed:
    def serves_ranges(store: Any, path: str) -> bool:
        with store.open(path, "rb", cache_type="none", size=size) as stream:
            try:
                stream.seek(1)
                return len(stream.read(1)) == 1
            except ValueError:
                return False

    info = _info(url)
    size = info["size"] or 0
    return Listed(url, size, _version(info)) if size > 1 and _request(url, serves_ranges) else Listed(url)


def _info(url: str) -> dict[str, Any]:
    return _request(url, lambda store, path: dict(store.info(path)))


def _version(info: dict[str, Any]) -> str:
    """The ETag, or else the time of change. Empty when the store gives neither, so that the content decides."""
    keys = ("ETag", "etag", "Last-Modified", "LastModified", "mtime", "updated")
    return str(next((info[key] for key in keys if info.get(key)), ""))


def _filesystem(url: str) -> tuple[Any, str]:
    fsspec = import_extra("fsspec.core", "s3")
    if url.startswith("s3://"):
        import_extra("s3fs", "s3")
    try:
        store, path = fsspec.url_to_fs(url, use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise _unusable(url, error) from None
    return store, path


def _request(url: str, ask: Callable[[Any, str], _T]) -> _T:
    """Ask the URL's store about its path. Each client has its own exceptions; all leave here as an OSError."""
    store, path = _filesystem(url)
    pauses = list(_PAUSES)
    while True:
        try:
            return ask(store, path)
        except Exception as error:
            # fsspec reports any fault of a web server as a missing file.
            cause = error.__cause__ or error if _is_web(url) and isinstance(error, FileNotFoundError) else error
            if isinstance(cause, FileNotFoundError) or getattr(cause, "status", None) in (404, 410):
                raise FileNotFoundError("it does not exist") from None
            if not (pauses and _may_pass(cause)):
                raise OSError(_hidden(str(cause) or type(cause).__name__, url)) from None
            time.sleep(pauses.pop(0))


def _may_pass(error: BaseException) -> bool:
    lasting = type(error).__name__ in ("NoCredentialsError", "ParamValidationError")
    refused = getattr(error, "status", None) in (400, 401, 403) or isinstance(error, PermissionError | ValueError)
    return not (lasting or refused)


def _unusable(url: str, error: Exception) -> SetupError:
    return SetupError(_hidden(f"cannot read the input {url}: {error}", url))


def _hidden(text: str, url: str) -> str:
    """A client may quote the credentials apart from their URL."""
    credentials = re.search(r"://([^/:@]*:.+@)", url)
    return without_passwords(text.replace(credentials[1], "***@") if credentials else text)
