"""Write a models module for unknown files, read through the same readers as a load."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fastjsonl.errors import SetupError
from fastjsonl.execution.choice import open_executor
from fastjsonl.execution.progress import Progress
from fastjsonl.execution.runner import Runner, Task
from fastjsonl.inference.rendering import render
from fastjsonl.inference.survey import Survey, survey_shard
from fastjsonl.lanes.shards import Slice
from fastjsonl.planning.inputs import Inputs, some_of
from fastjsonl.planning.sharding import cut_shards, estimate, spooled
from fastjsonl.settings import DATA_PATTERNS, Settings, safe_name
from fastjsonl.sources.blocks import Reader
from fastjsonl.sources.files import SourceFile

_EXTENSIONS = re.compile(r"(\.(jsonl|ndjson|json|csv|tsv|txt|log|zip|tar|tgz|gz|zstd?|bz2|xz))+$", re.IGNORECASE)


@dataclass(frozen=True)
class Inferred:
    """`module` is Python source. `records` and `skipped` count by table the objects read, and the other lines."""

    module: str
    records: dict[str, int]
    skipped: dict[str, int]
    errors: list[str]
    notices: list[str]


def run_infer(settings: Settings, sample: int | None, progress: Progress) -> Inferred:
    if sample is not None and sample < 1:
        raise SetupError("--sample must be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        tables, notices = _tables(Inputs.of(settings, None, lambda: Path(scratch)), settings)
        readers = {
            name: Reader(settings.for_table(name), settings.shard_size, settings.max_line_size) for name in tables
        }
        work = [(name, Slice(file)) for name, files in tables.items() for file in sorted(files, key=lambda f: f.name)]
        surveys = {name: Survey() for name in tables}
        progress.step("reading")
        progress.expect({name: sum(file.size for file in files) for name, files in tables.items()})
        size = 0 if sample else sum(estimate(part) for _, part in work)
        with open_executor(settings.model_copy(update={"scheduler": None}), size, Path(scratch)) as executor:

            def tasks() -> Iterator[Task[Survey]]:
                for planned in cut_shards(work, readers):
                    for shard in spooled([planned], readers, Path(scratch)):
                        room = sample and sample - surveys[shard.entity].shape.count
                        if room == 0:
                            break
                        yield Task(str(shard), survey_shard, (shard, readers[shard.entity], room))

            for task in Runner(executor, progress).in_order(tasks()):
                shard = task.args[0]
                shard.remove_spool()
                surveys[shard.entity].add(task.result)
                progress.advance(shard.entity, shard.size, task.result.shape.count, task.result.skipped)
    errors = list(dict.fromkeys(error for survey in surveys.values() for error in survey.errors))
    shapes = {name: survey.shape for name, survey in surveys.items() if survey.shape.count}
    if not shapes:
        raise SetupError("\n".join([*errors, "found no JSON object or CSV row to learn from"]))
    notices += [f'"{name}" has no record, so it gets no model' for name in surveys if name not in shapes]
    header = f"Models inferred from {'a sample of ' * bool(sample)}{sum(s.count for s in shapes.values()):,} records."
    records = {name: survey.shape.count for name, survey in surveys.items()}
    skipped = {name: survey.skipped for name, survey in surveys.items()}
    return Inferred(render(shapes, header), records, skipped, errors, notices)


def _tables(inputs: Inputs, settings: Settings) -> tuple[dict[str, list[SourceFile]], list[str]]:
    """A table for each folder that has data in it, or for each single file."""
    tables: dict[str, list[SourceFile]] = {}
    notices, untaken = [], []
    for address, given in zip(dict.fromkeys(settings.input_dir), inputs.listed, strict=True):
        own = _EXTENSIONS.sub("", next(iter(given.files)) if not given.is_folder else Path(address).absolute().name)
        own = "records" if address == "-" and not settings.source_name else _table_name(own)
        folders = sorted({name.partition("/")[0] for name in given.files if "/" in name})
        for wanted in ({_table_name(folder): folder for folder in folders}, {own: "."}):
            places = {name: settings.for_table(name).model_copy(update={"folder": at}) for name, at in wanted.items()}
            found = Inputs([given], inputs.scratch).files(places) if places else None
            if found and any(found.tables.values()):
                break
        assert found
        untaken += found.untaken
        for name, files in found.tables.items():
            if files:
                tables.setdefault(name, []).extend(files)
                if wanted[name] not in (name, "."):
                    notices.append(f'to ingest, set folder = "{wanted[name]}" under [tables."{name}"]')
    if not tables:
        hint = (
            f'; for {some_of(untaken)}, name the files or set a pattern, as in --file-glob "*.json"' if untaken else ""
        )
        raise SetupError(
            f"found no *.jsonl or *.ndjson file{hint}"
            if settings.file_glob == DATA_PATTERNS
            else f"file_glob takes no file{hint}"
        )
    return tables, notices + ([f"left out, as file_glob does not take them: {some_of(untaken)}"] if untaken else [])


def _table_name(text: str) -> str:
    try:
        return safe_name(text)
    except ValueError:
        return re.sub(r"[\W_]+", "_", text).strip("_")[:48].rstrip("_") or "records"
