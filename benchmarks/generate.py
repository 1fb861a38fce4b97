"""Writes lines of a shape: `python -m benchmarks.generate flat 500MB flat.jsonl [--seed 1]`."""

import argparse
import io
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.shapes import SHAPES, Draw
from benchmarks.sizes import MB, parse_size

BLOCK_SIZE = 32 * MB


def blocks(shape: str, size: int, seed: int = 0) -> Iterator[bytes]:
    """Whole lines, as few as make `size` bytes. A larger size gives the same lines, and more after them."""
    lines = SHAPES[shape](Draw(seed))
    start, count = 0, 16
    while size > 0:
        buffer = io.BytesIO()
        rows = pl.LazyFrame({"row": pl.int_range(start, start + count, eager=True)})
        rows.select(lines).collect(engine="in-memory").write_csv(buffer, include_header=False, quote_style="never")
        block = buffer.getvalue()
        start, count = start + count, 1 + min(size, BLOCK_SIZE) * count // len(block)
        yield block if len(block) <= size else block[: block.index(b"\n", size - 1) + 1]
        size -= len(block)


def generate(shape: str, size: int, path: Path, seed: int = 0) -> Path:
    with path.open("wb") as file:
        file.writelines(blocks(shape, size, seed))
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("size", type=parse_size)
    parser.add_argument("path", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    generate(**vars(parser.parse_args()))
