"""The one error that users are meant to read."""


class GroundswellError(Exception):
    """A fault in the input or the settings. The message names the cause and, where it can, the fix."""
