"""Whole graphs and their settings."""
