"""Where tasks run: in this process, on a process pool or on a Dask cluster."""
