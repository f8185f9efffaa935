"""Following a feed on one machine. `watch.py` says how the pieces fit."""
