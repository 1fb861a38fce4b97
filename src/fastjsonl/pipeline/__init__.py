"""Each command from end to end. `ingest.py` is the way of the data, as code."""
