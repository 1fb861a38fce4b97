"""The folder, on disk or in S3, that holds a dataset's Delta tables."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

import pyarrow.fs
from deltalake import DeltaTable
from deltalake.exceptions import TableNotFoundError
from deltalake.fs import DeltaStorageHandler

from fastjsonl.errors import SetupError

_FILE_URL = re.compile(r"delta\+file://(?P<path>/[^?#]*)")
_S3_URL = re.compile(r"delta\+(?P<path>s3://[\w.-]+(/[^?#@]*)?)")
# What a first delivery leaves if it is killed before its commit.
_LEFTOVER = re.compile(r"_delta_log|part-\d+-[0-9a-f-]{36}-c000\..*")
# deltalake reads a location as a URL, in which these characters have a meaning.
_FOLDER_NAME = re.compile(r"(?!\.\.?$)[^/\\?#%\x00-\x1f]+")


class Lake:
    """`patient` is for deliveries. A check gives up on a silent store within seconds."""

    def __init__(self, url: str, dataset_name: str | None, *, patient: bool) -> None:
        self.options: dict[str, str] = {}
        if match := _FILE_URL.fullmatch(url):
            self._local = True
        elif match := _S3_URL.fullmatch(url):
            self._local = False
            self.options = {"connect_timeout": "3s", "max_retries": "5" if patient else "0"}
            if not patient:
                self.options["timeout"] = "5s"
            if os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://"):
                self.options["allow_http"] = "true"
        else:
            raise SetupError(
                "--to is not a valid Delta Lake URL. Write delta+file:///ABSOLUTE/PATH or delta+s3://BUCKET/PREFIX, "
                "with any credentials in the AWS_* variables."
            )
        self.root = unquote(match["path"]).rstrip("/")
        if dataset_name is not None:
            self.root = self.location(dataset_name)

    def location(self, name: str) -> str:
        return f"{self.root}/{check_folder_name(name)}"

    def open(self, name: str) -> DeltaTable | None:
        if self._is_local_file(name):
            return None
        try:
            return DeltaTable(self.location(name), storage_options=self.options)
        except TableNotFoundError:
            return None

    def names(self) -> list[str]:
        """What is here and might be one of our tables."""
        return [name for name in self._list(self.root or "/") if _FOLDER_NAME.fullmatch(name)]

    def holds_other_files(self, name: str) -> bool:
        return self._is_local_file(name) or not all(map(_LEFTOVER.fullmatch, self._list(self.location(name))))

    def _is_local_file(self, name: str) -> bool:
        return self._local and Path(self.location(name)).is_file()

    def _list(self, location: str) -> list[str]:
        if self._local:
            return [path.name for path in Path(location).glob("*")]
        store = DeltaStorageHandler(location, self.options)
        entries = store.get_file_info_selector(pyarrow.fs.FileSelector("", allow_not_found=True))
        return [entry.base_name for entry in entries]


def check_folder_name(name: str) -> str:
    if not _FOLDER_NAME.fullmatch(name):
        raise SetupError(f'"{name}" cannot name a folder of Delta Lake. Choose a name without any of "/\\?#%".')
    return name
