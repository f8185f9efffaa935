"""The flags that say how to read posts, shared by every command that does."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from groundswell.formats.reading import ReadOptions

_FIELD_SPELLINGS = {"time": "created_at", "lang": "language", "is_retweet": "is_repost"}


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """Adds the flags. The command adds its own positional argument for the inputs."""
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--column",
        action="append",
        default=[],
        type=_assignment,
        metavar="FIELD=NAME",
        help="the column that holds a field, such as text=body or created_at=when; may be repeated",
    )
    group.add_argument(
        "--keep",
        action="extend",
        default=[],
        type=lambda names: [name.strip() for name in names.split(",") if name.strip()],
        metavar="NAME[,NAME]",
        help="columns to carry into the posts table",
    )
    group.add_argument(
        "--timezone", default="UTC", metavar="ZONE", help="the zone of times that name none (default: UTC)"
    )
    order = group.add_mutually_exclusive_group()
    order.add_argument("--day-first", action="store_const", const=True, help="01/02/2024 is 1 February")
    order.add_argument(
        "--month-first", action="store_const", const=False, dest="day_first", help="01/02/2024 is 2 January"
    )
    group.add_argument("--encoding", default="utf-8", help="the encoding of text files (default: utf-8)")
    group.add_argument(
        "--include-non-public",
        action="store_true",
        help="also read unlisted, followers-only and direct Mastodon posts",
    )


def read_options(arguments: argparse.Namespace, *, need_time: bool = True) -> "ReadOptions":
    from groundswell.formats.reading import ReadOptions

    return ReadOptions(
        columns=dict(arguments.column),
        keep=tuple(arguments.keep),
        timezone=arguments.timezone,
        day_first=arguments.day_first,
        encoding=arguments.encoding,
        include_non_public=arguments.include_non_public,
        need_time=need_time,
    )


def _assignment(text: str) -> tuple[str, str]:
    field, _, name = (part.strip() for part in text.partition("="))
    if not name:
        raise argparse.ArgumentTypeError(f"expected FIELD=NAME, such as text=body, but got {text!r}")
    return _FIELD_SPELLINGS.get(field.lower(), field.lower()), name
