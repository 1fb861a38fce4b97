"""Polars, with inferred types and no checks."""

import sys
from pathlib import Path

import polars as pl

if __name__ == "__main__":
    pl.scan_ndjson(sys.argv[1]).sink_parquet(Path(sys.argv[2], "rows", "all.parquet"), compression="zstd", mkdir=True)
