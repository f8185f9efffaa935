"""Readers, schemas and the result store. Nothing here imports Beam."""
