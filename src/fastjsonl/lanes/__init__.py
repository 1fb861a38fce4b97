"""A shard in, pieces and rejects out."""
