"""`groundswell alerts`: try alert conditions on a past result."""

import argparse
import json
from collections import Counter
from datetime import date, datetime, timedelta
from pathlib import Path

from groundswell.commands import Commands
from groundswell.commands._live import add_conditions, conditions_from


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "alerts",
        help="count the alerts that a result would have raised",
        description="A dry run of alert conditions over a result's hours. It sends and changes nothing.",
    )
    parser.add_argument("result", type=Path, metavar="DIR", help="the result's folder")
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--list", action="store_true", help="print the alerts, as JSON lines")
    shown.add_argument("--raised", action="store_true", help="print those that `watch` did raise")
    add_conditions(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.formats.store import Stored
    from groundswell.runners.live.alerts import dry_run

    stored = Stored(arguments.result)
    if arguments.raised:
        from groundswell.runners.live.outbox import raised

        alerts = raised(arguments.result)
    else:
        alerts = dry_run(stored, conditions_from(arguments))
    if arguments.list or arguments.raised:
        for alert in alerts:
            print(json.dumps(alert))
        return
    hours = [
        hour for table in stored.tables("candidates", ["hour"]) for hour in table["hour"].unique().to_pylist()
    ]
    _print_days(Counter(date.fromisoformat(alert["hour"][:10]) for alert in alerts), hours)


def _print_days(counts: Counter[date], hours: list[datetime]) -> None:
    if not hours:
        print("No alerts: the result has no scored cluster.")
        return
    first = min(hours).date()
    days = [first + timedelta(days=offset) for offset in range((max(hours).date() - first).days + 1)]
    for day in days:
        print(f"{day}  {counts[day]:5,}")
    total, most = counts.total(), max(counts.values(), default=0)
    print(f"Alerts: {total:,} in all, {total / len(days):.1f} a day, at most {most:,}.")
