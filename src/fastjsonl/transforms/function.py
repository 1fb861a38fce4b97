"""The step that calls the user's function or class."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from types import ModuleType
from typing import Any

from fastjsonl.errors import SetupError, suggest
from fastjsonl.transforms.recipe import FunctionRecipe

_METHODS = ("optimize", "run", "__call__")


@dataclass(frozen=True)
class Function:
    name: str
    definition: object
    call: Callable[[Any], Any]
    is_batch: bool

    def prepare(self, records: list[Any], now: datetime) -> Callable[[Any], Any]:
        return self.call

    def blame(self, error: Exception) -> Exception:
        return error

    def __str__(self) -> str:
        return f'the function "{self.name}"'


def load_function(recipe: FunctionRecipe, import_module: Callable[[str], ModuleType]) -> Function:
    name = f"{recipe.module}.{recipe.name}"
    definition = _find(recipe, import_module)
    call = _method(name, definition) if isinstance(definition, type) else definition
    if not callable(call) or inspect.iscoroutinefunction(call):
        raise SetupError(f'"{name}" must be a class or an ordinary function.')
    try:
        inspect.signature(call).bind(None, **recipe.kwargs)
    except TypeError as error:
        raise SetupError(f'"{name}" cannot be called with the data and these "kwargs": {error}.') from None
    except ValueError:
        pass  # Some built-in callables have no signature to check.
    return Function(name, definition, partial(call, **recipe.kwargs) if recipe.kwargs else call, recipe.mode == "batch")


def _find(recipe: FunctionRecipe, import_module: Callable[[str], ModuleType]) -> object:
    try:
        module = import_module(recipe.module)
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(f'cannot import "{recipe.module}": {type(error).__name__}: {error}') from error
    if not hasattr(module, recipe.name):
        raise SetupError(f'"{recipe.module}" has no "{recipe.name}".{suggest(recipe.name, dir(module))}')
    return getattr(module, recipe.name)


def _method(name: str, definition: type) -> object:
    try:
        instance = definition()
    except Exception as error:
        raise SetupError(f'cannot make a "{name}" without arguments: {type(error).__name__}: {error}') from error
    for method in _METHODS:
        if callable(bound := getattr(instance, method, None)):
            return bound
    raise SetupError(f'the class "{name}" needs one of these methods: {", ".join(_METHODS)}.')
