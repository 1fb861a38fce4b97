"""Give a command one flag for each setting, made from the settings' own model."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_origin

import typer

from fastjsonl.settings import MIB, MODULE_SETTINGS, ONE_RUN_SETTINGS, Settings, TableSettings

F = TypeVar("F", bound=Callable[..., Any])

Config = Annotated[Path | None, typer.Option("--config", "-c", metavar="FILE", help="A TOML file of settings.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON on standard output.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Say nothing but errors.")]

_MAIN = {"input_dir": "-i", "output_dir": "-o", "entity_models": "-m", "workers": "-w"}
_SIZES = ("shard_size", "part_size", "max_line_size")
_METAVARS = {
    name: metavar
    for metavar, names in {
        "SIZE": _SIZES,
        "MODULE": MODULE_SETTINGS,
        "PATTERN": ("file_glob", "exclude", "member_glob", "as_new"),
        "COLUMNS": ("sort_by", "unique_by", "partition_by", "json_columns"),
        "PATH": ("input_dir", "output_dir", "folder", "transform", "contract"),
        "URL": ("to", "scheduler"),
        "N": ("workers", "max_reject_rate"),
    }.items()
    for name in names
}


def with_settings(names: Iterable[str]) -> Callable[[F], F]:
    """The command takes them as `**given`. Values stay text, for the settings' model to check."""

    def decorate(command: F) -> F:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        flags = [_parameter(name) for name in sorted(names, key=lambda name: name not in _MAIN)]
        command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
        return command

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    field, flag = Settings.model_fields[name], "--" + name.replace("_", "-")
    kind: Any = list[str] if get_origin(field.annotation) is tuple else bool if field.annotation is bool else str
    spellings = [flag, *([_MAIN[name]] if name in _MAIN else [])]
    if kind is bool and name not in ONE_RUN_SETTINGS:
        spellings = [f"{flag}/--no-{flag[2:]}"]
    panel = None if name in _MAIN else "Tables" if name in TableSettings.model_fields else "The run"
    metavar = None if kind is bool else _METAVARS.get(name, "TEXT")
    option = typer.Option(
        *spellings, help=field.description, rich_help_panel=panel, metavar=metavar, show_default=shown_default(name)
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def shown_default(name: str) -> str | bool:
    default = Settings.model_fields[name].default
    if name in _SIZES:
        return f"{default // MIB}MiB"
    if isinstance(default, tuple) and default:
        return "*.jsonl and *.ndjson, plain or compressed"
    return "on" if default is True else default if isinstance(default, str) else False
