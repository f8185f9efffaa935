"""Users' text on a terminal."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def one_line(text: str, width: int) -> str:
    """Shortened, and without the control characters that could move the cursor or reorder the line."""
    line = " ".join(_CONTROLS.sub(" ", text).split())
    return line if len(line) <= width else line[: width - 1] + "…"
