"""Pydantic to Arrow: the columns of a table, how values get into them, and contracts on them."""
