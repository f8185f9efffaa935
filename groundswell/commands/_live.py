"""Flags that `watch` shares with `detect` and `alerts`."""

import argparse
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from groundswell.runners.live.alerts import Conditions

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def seconds(text: str) -> float:
    found = re.fullmatch(
        r"(\d{1,6}(?:\.\d+)?) ?(s|sec(?:ond)?s?|m|min(?:ute)?s?|h|hours?|d|days?)|0", text.strip().lower()
    )
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a length of time such as 30s, 5m or 1h")
    return float(found[1]) * _UNITS[found[2][0]] if found[1] else 0


def step_seconds(text: str) -> int:
    step = seconds(text)
    if step < 60 or step % 60 or 3600 % step:
        raise argparse.ArgumentTypeError(
            f"a step is whole minutes that divide an hour, such as 1m, 5m or 15m, not {text}"
        )
    return int(step)


def add_every(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--every",
        type=step_seconds,
        metavar="SPAN",
        help="also rank the unfinished hour this often, such as 5m",
    )


def add_conditions(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("alerts")
    add = group.add_argument
    add("--min-probability", type=float, metavar="P", help="announce events this likely (default: 0.8)")
    add("--min-authors", type=int, metavar="N", help="with this many distinct authors (default: 10)")
    add("--language", action="extend", type=_listed, metavar="CODE[,CODE]", help="in one of these languages")
    add("--keyword", action="extend", type=_listed, metavar="WORD[,WORD]", help="that mention one of these")
    add("--min-history", type=int, metavar="HOURS", help="after this long a warm-up (default: 2)")
    return group


def conditions_from(arguments: argparse.Namespace) -> "Conditions":
    from groundswell.runners.live.alerts import Conditions

    given = {
        "probability": arguments.min_probability,
        "authors": arguments.min_authors,
        "languages": tuple(re.split("[-_]", code.lower())[0] for code in arguments.language or ()),
        "keywords": tuple(arguments.keyword or ()),
        "warm_up": arguments.min_history,
    }
    return Conditions(**{name: value for name, value in given.items() if value is not None})


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip(" #")]
