"""The dataset's folder: its lock, its manifest, and publication that survives a crash at any instant.

New files are synced and staged, then the manifest is renamed into place: that is the commit. Moving the
staged files to their names comes after it, and any later run can finish that.
"""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fastjsonl.dataset.merge.merger import Merged
from fastjsonl.dataset.merge.parts import PartFile
from fastjsonl.dataset.snapshot import Snapshot, StoredPart, StoredTable
from fastjsonl.errors import SetupError
from fastjsonl.lanes.pieces import WorkFile
from fastjsonl.planning.manifest import Manifest, Part, read_manifest
from fastjsonl.planning.signature import hash_text
from fastjsonl.schema.encoding import decode_schema
from fastjsonl.settings import Settings

# Long enough for the workers of a run that was just killed to notice and go.
_LOCK_SECONDS = 1.0


class Dataset:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).absolute()
        self._own = self.folder / ".fastjsonl"
        self.manifest = read_manifest(self._own / "manifest.json")

    @classmethod
    def named_by(cls, settings: Settings) -> "Dataset":
        if settings.output_dir is None:
            raise SetupError("no output: give -o FOLDER")
        if ":/" in str(settings.output_dir)[2:]:
            raise SetupError("the output must be a local or mounted folder; --to mirrors it to other places")
        return cls(settings.output_dir / (settings.dataset_name or ""))

    def existing(self) -> Manifest:
        if self.manifest is None:
            inside = sorted(path.parent.parent.name for path in self.folder.glob("*/.fastjsonl/manifest.json"))
            hint = f"; there is one in its folder {inside[0]}" if inside else ""
            raise SetupError(f"there is no dataset in {self.folder}{hint}")
        return self.manifest

    def work_folder(self, settings: Settings) -> Path:
        if settings.use_output_dir_for_pipeline_metadata:
            return self._own / "work"
        import platformdirs

        return platformdirs.user_cache_path("fastjsonl") / hash_text(str(self.folder))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the dataset, and first finish a publication that was interrupted."""
        created = [folder for folder in (self._own, *self._own.parents) if not folder.exists()]
        try:
            self._own.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._own / "lock", timeout=_LOCK_SECONDS)
            lock.acquire()
        except Timeout:
            raise SetupError(f"another run holds the dataset {self.folder}: wait for it to end") from None
        except OSError as error:
            raise SetupError(f"cannot write to {self.folder}: {error.strerror}") from None
        try:
            self.manifest = read_manifest(self._own / "manifest.json")
            self._finish_publication()
            yield
        except SetupError:
            if created and not (self._own / "manifest.json").exists():
                shutil.rmtree(self._own)
                _remove_if_empty(created[1:])
            raise
        finally:
            lock.release()

    def locate(self, file: str) -> Path:
        """Where a file of the manifest is, also while it is being published."""
        staged = self._staging(self.existing()) / file
        return staged if staged.exists() else self.folder / file

    def tables(self) -> dict[str, Merged]:
        manifest = self.existing()

        def held(table: str, part: Part) -> PartFile:
            paths = [self.locate(file) for file in manifest.part_files(table, part)]
            if missing := [path for path in paths if not path.exists()]:
                raise SetupError(f"the dataset has lost {missing[0]}: restore it, or rebuild with --reset")
            file, *text = (WorkFile(str(path), part.hash) for path in paths)
            return PartFile(file, part.row_groups, part.load, part.name[: part.name.rfind("/") + 1], *text)

        return {
            name: Merged(table, [held(name, part) for part in table.parts]) for name, table in manifest.tables.items()
        }

    def snapshot(self, name: str | None = None) -> Snapshot:
        tables = {
            table: StoredTable(
                decode_schema(merged.record.arrow_schema),
                tuple(StoredPart(Path(part.file.path), part.file.hash, part.rows) for part in merged.parts),
                merged.record.unique_by,
            )
            for table, merged in self.tables().items()
            if table != "_load_info"
        }
        return Snapshot(self.existing().id, name, tables)

    def refuse_strangers(self, tables: Iterable[str]) -> None:
        """What fastjsonl did not write, it must neither overwrite nor mix into a table."""
        known = self.manifest.tables if self.manifest else {}
        for name in (*tables, *([] if self.manifest else ["report.txt"])):
            path = self.folder / name
            if name not in known and path.exists() and (not path.is_dir() or any(path.glob("[!.]*"))):
                raise SetupError(
                    f"{path} is there already, and fastjsonl did not write it: move it, or choose another -o"
                )

    def publish(self, manifest: Manifest, tables: Mapping[str, Merged], report: Callable[[Manifest], str]) -> None:
        self.refuse_strangers(tables)
        manifest.commit, manifest.tables = os.urandom(8).hex(), {}
        origins: dict[str, WorkFile] = {}
        for name, merged in sorted(tables.items()):
            manifest.tables[name] = merged.record.model_copy(update={"parts": list(_named(merged.parts))})
            for part, held in zip(manifest.tables[name].parts, merged.parts, strict=True):
                origins |= dict(zip(manifest.part_files(name, part), filter(None, (held.file, held.text)), strict=True))
        before = self.manifest.all_files() if self.manifest else set()
        manifest.retired = sorted(before - manifest.all_files())
        staging = self._staging(manifest)
        for file, origin in origins.items():
            if file not in before and (self.folder / file).exists():
                raise SetupError(f"{self.folder / file} is there already, and fastjsonl did not write it: move it")
            if Path(origin.path) != self.folder / file:
                _link(Path(origin.path), staging / file)
        staging.mkdir(parents=True, exist_ok=True)
        _write_synced(staging / "report.txt", report(manifest).encode())
        draft = self._own / "manifest.new"
        _write_synced(draft, manifest.model_dump_json().encode())
        _sync_folders([*(path for path in staging.rglob("*") if path.is_dir()), staging, self._own])
        draft.replace(self._own / "manifest.json")
        _sync_folders([self._own, self.folder, self.folder.parent])
        self.manifest = manifest
        self._finish_publication()

    def _staging(self, manifest: Manifest) -> Path:
        return self._own / f"staged-{manifest.commit}"

    def _finish_publication(self) -> None:
        if self.manifest and (staging := self._staging(self.manifest)).exists():
            touched: set[Path] = set()
            for staged in sorted(path for path in staging.rglob("*") if path.is_file()):
                target = self.folder / staged.relative_to(staging)
                target.parent.mkdir(parents=True, exist_ok=True)
                staged.replace(target)
                touched.update(self._folders_above(target))
            for file in self.manifest.retired:
                (self.folder / file).unlink(missing_ok=True)
                touched.update(self._folders_above(self.folder / file))
                _remove_if_empty(self._folders_above(self.folder / file))
            _sync_folders([self.folder, *filter(Path.exists, touched)])
        for leftover in self._own.glob("staged-*"):
            shutil.rmtree(leftover)

    def _folders_above(self, file: Path) -> list[Path]:
        return [self.folder / folder for folder in file.relative_to(self.folder).parents[:-1]]


def _named(parts: list[PartFile]) -> Iterator[Part]:
    """Name order is the table's order. Folders that differ only in letter case may be one, so they count together."""
    counts: Counter[str] = Counter()
    width = max(5, len(str(len(parts) - 1)))
    for part in parts:
        name = f"{part.partition}part-{counts[part.partition.casefold()]:0{width}}"
        counts[part.partition.casefold()] += 1
        yield Part(name=name, hash=part.file.hash, rows=part.rows, row_groups=part.row_groups, load=part.load)


def _link(origin: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(origin)
    except OSError:  # another file system, or one without hard links
        with origin.open("rb") as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            os.fsync(copy.fileno())


def _write_synced(path: Path, data: bytes) -> None:
    with path.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def _sync_folders(folders: Iterable[Path]) -> None:
    for folder in folders if os.name == "posix" else ():
        with suppress(PermissionError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _remove_if_empty(folders: Iterable[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
