"""Launching the graph."""
