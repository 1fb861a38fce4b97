"""Input from URLs, through fsspec."""

import io
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar
from urllib.parse import unquote, urlsplit

from fastjsonl.errors import SetupError, import_extra, without_passwords

_T = TypeVar("_T")
_PAUSES = (0.2, 1.0, 3.0)
_READ_AHEAD = 256 << 10


def is_url(address: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]+://", address) is not None


def list_objects(url: str) -> tuple[bool, dict[str, tuple[str, int | None, str]]]:
    """Whether the URL is a folder, and its objects by relative path: URL, size and version.

    The size is None for an object that cannot be read by ranges.
    """
    filesystem, root = _filesystem(url)
    web = url.startswith(("http://", "https://"))
    try:
        is_folder = url.endswith("/") if web else _retry(lambda: filesystem.info(root))["type"] == "directory"
        if is_folder:
            found = _retry(lambda: filesystem.find(root, detail=True, **({"on_error": "raise"} if web else {})))
            paths = {path.removeprefix(root.rstrip("/") + "/"): info for path, info in found.items()}
            listed = {name: (f"{url.rstrip('/')}/{name}", info) for name, info in paths.items() if name[-1:] != "/"}
        else:
            listed = {urlsplit(url).path.rpartition("/")[2]: (url, None)}
        objects = {}
        for name, (address, info) in listed.items():
            info = _info(address) if web or info is None else info
            size = info["size"] if not web or _serves_ranges(address, info) else None
            objects[unquote(name) if web else name] = (address, size, _version(info))
    except OSError as error:
        raise SetupError(without_passwords(f"cannot read the input {url}: {error}")) from None
    return is_folder, objects


def open_object(url: str, size: int, version: str) -> IO[bytes]:
    return io.BufferedReader(_Ranges(url, size, version), _READ_AHEAD)


@contextmanager
def download(url: str) -> Iterator[IO[bytes]]:
    filesystem, path = _filesystem(url)
    with _retry(lambda: filesystem.open(path, "rb", block_size=0)) as stream:
        yield stream


class _Ranges(io.RawIOBase):
    """Reads by ranged requests, each tried again after a passing fault."""

    def __init__(self, url: str, size: int, version: str) -> None:
        self._filesystem, self._path = _filesystem(url)
        self._url, self._size, self._version, self._position, self._used = url, size, version, 0, False

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        start, end = self._position, min(self._position + len(buffer), self._size)
        if end <= start:
            return 0
        data = _retry(lambda: self._filesystem.cat_file(self._path, start, end))
        self._used = True
        if len(data) != end - start:
            raise OSError("the object changed during the run")
        buffer[: len(data)] = data
        self._position = end
        return len(data)

    def close(self) -> None:
        # Asked after the last read, so that it covers them all.
        was_read, self._used = self._used, False
        super().close()
        if was_read and _version(_info(self._url)) != self._version:
            raise OSError("the object changed during the run")


def _filesystem(url: str) -> tuple[Any, str]:
    fsspec = import_extra("fsspec.core", "s3")
    if url.startswith("s3://"):
        import_extra("s3fs", "s3")
    try:
        filesystem, path = fsspec.url_to_fs(url, use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise SetupError(without_passwords(f"cannot read the input {url}: {error}")) from None
    return filesystem, path


def _info(url: str) -> dict[str, Any]:
    filesystem, path = _filesystem(url)
    return _retry(lambda: dict(filesystem.info(path)))


def _version(info: dict[str, Any]) -> str:
    """The ETag, or else the time of change. Empty when the store gives neither, so that the content decides."""
    keys = ("ETag", "etag", "Last-Modified", "LastModified", "mtime", "updated")
    return str(next((info[key] for key in keys if info.get(key)), ""))


def _serves_ranges(url: str, info: dict[str, Any]) -> bool:
    if not info["size"] or info["size"] < 2:
        return False
    filesystem, path = _filesystem(url)

    def second_byte() -> bool:
        with filesystem.open(path, "rb", cache_type="none", size=info["size"]) as stream:
            try:
                stream.seek(1)
                return len(stream.read(1)) == 1
            except ValueError:
                return False

    return _retry(second_byte)


def _retry(request: Callable[[], _T]) -> _T:
    """Each store's client has its own exceptions; all leave here as an OSError without credentials."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return request()
        except Exception as error:
            cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
            status = getattr(cause, "status", None)
            refused = status in (400, 401, 403, 404, 410) or type(cause).__name__ in ("NoCredentialsError",)
            final = refused or isinstance(cause, FileNotFoundError | PermissionError) or "NoSuch" in str(cause)
            if final or (pause := next(pauses, None)) is None:
                missing = isinstance(error, FileNotFoundError) and status in (None, 404) and final
                raise OSError("it does not exist" if missing else without_passwords(str(cause))) from None
            time.sleep(pause)
