"""PostgreSQL. Importing these modules needs the `postgres` extra."""
