"""`groundswell inspect`: how an input will be read."""

import argparse
import math
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from groundswell.commands import Commands
from groundswell.commands._input import add_input_options, read_options
from groundswell.formats.display import one_line

if TYPE_CHECKING:
    from groundswell.formats.reading.layout import Layout
    from groundswell.formats.reading.survey import Survey

_SECONDS = 10
_SHOWN_CHOICES = 3
_LONGEST_WORD = 500
_MARKS = {"is_repost": "repost", "is_reply": "reply", "is_sensitive": "sensitive"}


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "inspect",
        help="show how an input will be read",
        description="Shows the format found, the column mapping, the time span and the first posts.",
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, folder, glob or URL, or -")
    parser.add_argument("--posts", type=int, default=3, metavar="N", help="posts to show (default: 3)")
    parser.add_argument("--all", action="store_true", help=f"read on past {_SECONDS} seconds, to the end")
    add_input_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.formats.reading import check_readable, plan
    from groundswell.formats.reading.survey import survey

    options = read_options(arguments)
    seconds = math.inf if arguments.all else _SECONDS
    found = survey(plan(arguments.inputs, options), options, max(arguments.posts, 0), seconds)
    for line in _report(found, options.kept_names):
        # Column names and ids are users' text too. Only the padding is ours.
        line = re.sub(r"[^ ]+", lambda word: one_line(word[0], _LONGEST_WORD), line)
        print(line.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    sys.stdout.flush()
    check_readable(found.counts, found.post_count)


def _report(found: "Survey", kept: list[str]) -> Iterator[str]:
    for layout in found.layouts:
        yield from _mapping(layout)
    partial = "" if found.complete else f" in the first {_SECONDS} seconds; --all reads the rest"
    yield f"Posts      {found.post_count:,}{partial}"
    if found.span:
        yield "Time span  {:%Y-%m-%d %H:%M:%S} to {:%Y-%m-%d %H:%M:%S} UTC".format(*found.span)
    for (outcome, reason), count in found.skipped.most_common():
        yield f"{outcome.capitalize():<10} {count:,}: {reason}"
        source, first = found.first_skipped[outcome, reason]
        if outcome == "rejected" and first.position:
            record = first.record[:160]
            shown = record.decode(errors="replace") if isinstance(record, bytes) else record
            yield f"{'':<10} first at {source}:{first.position}: {shown.strip()}"
    yield from (f"Note       {note}" for note in found.notes)
    for post in found.first_posts:
        yield from _post(post, kept)


def _mapping(layout: "Layout") -> Iterator[str]:
    yield f"Format     {layout.name}"
    for field, paths in layout.fields.items():
        more = ", ..." if len(paths) > _SHOWN_CHOICES else ""
        yield f"  {field:<16} {', '.join(paths[:_SHOWN_CHOICES])}{more}"
    for field, template in layout.derived.items():
        yield f"  {field:<16} {template}"


def _post(post: dict[str, Any], kept: list[str]) -> Iterator[str]:
    facts = [
        f"{post['created_at']:%Y-%m-%d %H:%M:%S}",
        post["id"],
        post["author"] and f"@{post['author']}",
        post["language"],
        *(word for mark, word in _MARKS.items() if post[mark]),
        *(f"{name}={post[name] or ''}" for name in kept),
    ]
    yield ""
    yield "  ".join(filter(None, facts))
    yield f"  {post['text']}"
