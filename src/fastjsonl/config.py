"""Gather the settings: flags and keywords win over `FASTJSONL_*` variables, and those over the TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fastjsonl.errors import SetupError, suggest
from fastjsonl.settings import FLAG_SETTINGS, MODULE_SETTINGS, ONE_RUN_SETTINGS, Settings, TableSettings

_PREFIX = "FASTJSONL_"
_PATH_SETTINGS = ("input_dir", "output_dir", "transform", "contract")


def load_settings(config: str | os.PathLike[str] | None = None, **given: Any) -> Settings:
    """Layer and check the settings. A keyword that is None counts as not given."""
    stored = _from_file(Path(config)) if config else {}
    variables = _from_variables()
    for name in ONE_RUN_SETTINGS:
        if name in stored or name in variables:
            flag = "--" + name.replace("_", "-")
            raise SetupError(f"{name} is a choice for one run: give it as {flag}, not in a file or variable")
    above = variables | {name: value for name, value in given.items() if value is not None}
    for table in _tables(stored):
        for name in above.keys() & TableSettings.model_fields.keys():
            table.pop(name, None)
    folders = (Path.cwd(), *([Path(config).resolve().parent] if config else []))
    try:
        return Settings.model_validate({"module_dirs": folders} | stored | above)
    except ValidationError as error:
        raise SetupError("\n".join(map(_explain, error.errors()))) from None


def _from_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SetupError(f"cannot read the settings file {path}: {error.strerror}") from None
    except ValueError as error:
        raise SetupError(f"{path} is not valid TOML: {error}") from None
    for section in (values, *_tables(values)):
        for name, value in section.items():
            if name in _PATH_SETTINGS or (name in MODULE_SETTINGS and is_file_reference(str(value))):
                section[name] = _beside(path, value)
    return values


def is_file_reference(reference: str) -> bool:
    """Whether a module is named by its path, as in `models.py` or `models.py:Sample`."""
    return reference.endswith(".py") or reference.rpartition(":")[0].endswith(".py")


def _beside(config: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(config, item) for item in value]
    if isinstance(value, str) and value != "-" and "://" not in value:
        return str(config.parent / Path(value).expanduser())
    return value


def _tables(values: dict[str, Any]) -> list[dict[str, Any]]:
    tables = values.get("tables")
    return [table for table in tables.values() if isinstance(table, dict)] if isinstance(tables, dict) else []


def _from_variables() -> dict[str, str]:
    named = {name.removeprefix(_PREFIX).lower(): text for name, text in os.environ.items() if name.startswith(_PREFIX)}
    # Other programs share the environment, so only a near miss of a setting counts as a mistake.
    return {name: text for name, text in named.items() if text and suggest(name, FLAG_SETTINGS, cutoff=0.8)}


def _explain(error: ErrorDetails) -> str:
    where = ".".join(step for step in error["loc"] if isinstance(step, str))
    if error["type"] != "extra_forbidden":
        return f"setting {where}: {error['msg'].removeprefix('Value error, ')}"
    name, in_table = str(error["loc"][-1]), len(error["loc"]) > 1
    if in_table and name in FLAG_SETTINGS:
        return f"setting {where} holds for the whole run: move it above the first [tables.<name>]"
    known = TableSettings.model_fields if in_table else (*FLAG_SETTINGS, "tables")
    return f'unknown setting "{where}".{suggest(name, known)}'
