"""How to read: the user's choices, and the limits that hold for all input."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import pyarrow as pa

from groundswell.formats.errors import GroundswellError
from groundswell.formats.schema import ADDED_COLUMNS, POST, WORKING_COLUMNS

MIB = 1 << 20
BATCH_ROWS = 65_536
BLOCK_BYTES = 8 * MIB
HEAD_BYTES = MIB // 4  # enough of a file to tell what it is

MAX_TEXT_BYTES = 256 * 1024
MAX_ROW_BYTES = 8 * MIB
MAX_JSON_BYTES = 32 * MIB
MAX_ARCHIVE_DEPTH = 4
MAX_EXPANSION = 200  # times the stored size, on top of the free allowance
FREE_EXPANSION_BYTES = 64 * MIB

FIELDS = (
    *("id", "created_at", "text", "author", "language", "image"),
    *("is_repost", "repost_of", "is_reply", "reply_to"),
)
_TAKEN_NAMES = {*POST.names, *WORKING_COLUMNS, *ADDED_COLUMNS}


@dataclass(frozen=True)
class ReadOptions:
    """The defaults suit files as their tools write them.

    Attributes:
        columns: The column that holds a field, where its name is unusual: {"text": "body_en"}.
        keep: Columns to carry along as strings. They never influence a result.
        timezone: The IANA zone of times that name none.
        day_first: Whether 01/02/2024 is in February. None lets each file's other dates decide.
        encoding: The encoding of text files.
        include_non_public: Read unlisted, followers-only and direct Mastodon posts too.
        need_time: If False, a post without a readable time is kept, with a null `created_at`, and
            no doubt about times is raised or noted.
        piece_bytes: The size past which a file is split among workers.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()
    timezone: str = "UTC"
    day_first: bool | None = None
    encoding: str = "utf-8"
    include_non_public: bool = False
    need_time: bool = True
    piece_bytes: int = 32 * MIB

    def __post_init__(self) -> None:
        keep = [self.keep] if isinstance(self.keep, str) else self.keep
        object.__setattr__(self, "keep", tuple(dict.fromkeys(keep)))
        if unknown := sorted(set(self.columns) - set(FIELDS)):
            raise GroundswellError(f"{unknown[0]!r} is not a field; the fields are {', '.join(FIELDS)}")
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise GroundswellError(
                f"{self.timezone!r} is not a time zone; give a name such as Europe/Madrid"
            ) from None
        try:
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
        except LookupError:
            raise GroundswellError(f"{self.encoding!r} is not a text encoding") from None

    @property
    def kept_names(self) -> list[str]:
        """The kept columns' names in the output, where a post's own columns have first claim."""
        return [f"{name}_kept" if name in _TAKEN_NAMES else name for name in self.keep]

    @property
    def schema(self) -> pa.Schema:
        """The schema of the posts that are read with these options."""
        return pa.schema([*POST, *((name, pa.string()) for name in self.kept_names)])
