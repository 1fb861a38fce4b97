"""Delta Lake. Importing these modules needs the `delta` extra."""
