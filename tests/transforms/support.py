import importlib
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from textwrap import dedent

from fastjsonl.transforms import load_transform

NOW = datetime(2025, 3, 4, 5, 6, 7, tzinfo=UTC)
HOOKS = "tests.transforms.hooks"


def load(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reshape.yaml")
        path.write_text(dedent(text), encoding="utf-8")
        return load_transform(path, importlib.import_module)


def apply(text, records, first=0):
    return load(text).apply(records, NOW, lambda index: b"line %d" % (first + index))


def run(text, records):
    """The records that come out of every step, none of which may fail."""
    reshaped = apply(text, records)
    assert reshaped.errors == {}
    return load(text).apply_batch(reshaped.records, NOW)


def jsonata(expression, mode="record"):
    return f"jsonata:\n  mode: {mode}\n  expression: |\n    {expression}\n"


def function(name, mode="record"):
    return f"custom_function: {{callable: {HOOKS}.{name}, mode: {mode}}}\n"
