"""The folders show the way of the data."""

import re

from tests.support import ROOT

SOURCE = ROOT / "src" / "fastjsonl"


def layers():
    """The rows of the table on the architecture page, from the top."""
    table = (ROOT / "docs" / "architecture.md").read_text("utf-8").split("## The folders")[1].split("##")[0]
    rows = re.findall(r"(?m)^\| (`[^|]*)\|", table)
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}


def test_imports_point_only_down_the_architecture_page():
    depth = layers()
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        if not own.startswith("__"):
            for other in re.findall(r"(?:from|import) fastjsonl\.(\w+)", path.read_text("utf-8")):
                assert depth[other] >= depth[own], f"{path} imports {other}"
