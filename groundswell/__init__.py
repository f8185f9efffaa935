"""Groundswell finds real-world events in social posts."""
