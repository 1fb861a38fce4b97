"""The command line. It holds no logic of its own, and imports the rest only when a command runs."""

from fastjsonl.cli.commands import jsonlines_pydantic, main

__all__ = ["jsonlines_pydantic", "main"]
