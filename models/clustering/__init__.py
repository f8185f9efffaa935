"""Posts become fragments on each shard; fragments become clusters in each language."""
