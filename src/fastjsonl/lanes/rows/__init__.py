"""The row lane: orjson and Pydantic on each record. It defines the result, and it alone rejects."""
