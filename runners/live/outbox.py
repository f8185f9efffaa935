"""Alerts on their way: kept in the journal, printed as JSON lines, and posted to a webhook."""

import json
import logging
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path
from threading import Event, Thread
from urllib.parse import urlsplit

from groundswell.formats.display import one_line
from groundswell.formats.errors import GroundswellError
from groundswell.formats.hours import iso
from groundswell.formats.store import Json
from groundswell.runners.live.journal import Journal, journal_path
from groundswell.runners.live.sources.network import pause_after

LOGGER = logging.getLogger("groundswell.live")
WEBHOOK_VARIABLE = "GROUNDSWELL_WEBHOOK"
TIMEOUT_SECONDS = 10
GIVE_UP_SECONDS = 86_400
_ZERO_WIDTH = "\u200b"


def raise_alerts(journal: Journal, alerts: Iterable[Json], *, is_due: bool) -> None:
    """Keeps alerts whose key is new. `is_due` is whether they are to go to a webhook."""
    result = journal.recall("id")[:12]  # two results that share a webhook must not share keys
    for alert in alerts:
        alert = alert | {"key": f"{result}-{alert['key']}", "raised_at": iso(time.time())}
        row = (alert["key"], json.dumps(alert), is_due)
        journal.sql.execute("INSERT OR IGNORE INTO alerts VALUES (?, ?, 0, ?)", row)


def print_alerts(journal: Journal) -> None:
    """Prints before it notes, so that a kill between the two repeats that one line and loses none."""
    for key, alert in journal.sql.execute("SELECT key, alert FROM alerts WHERE NOT is_printed").fetchall():
        print(alert, flush=True)
        journal.sql.execute("UPDATE alerts SET is_printed = 1 WHERE key = ?", (key,))


def raised(result: Path) -> list[Json]:
    if not journal_path(result).exists():
        return []
    return [
        json.loads(alert)
        for (alert,) in Journal(result).sql.execute("SELECT alert FROM alerts ORDER BY rowid")
    ]


def as_text(text: str) -> str:
    """So that chat tools show it as it is: Slack's three escapes, and no mention or disguised link."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"@|\](?=\()", rf"\g<0>{_ZERO_WIDTH}", text)


def webhook_body(alert: Json) -> Json:
    """Slack and Mattermost show `text`, Discord `content`. Programs read `alert`."""
    if alert["kind"] == "event":
        headline = "(marked as sensitive)" if alert["is_sensitive"] else one_line(alert["headline"], 300)
        line = f"Event: {headline} ({alert['size']:,} posts, probability {alert['probability']:.2f})"
    else:
        line = f"Groundswell: {alert['message']}"
    text = as_text(line)
    return {"text": text, "content": text, "allowed_mentions": {"parse": []}, "alert": alert}


def webhook_url(given: str | None) -> str | None:
    url = (given or os.environ.get(WEBHOOK_VARIABLE, "")).strip()
    try:
        if not url or (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            return url or None
    except ValueError:
        pass
    raise GroundswellError("the webhook must be a URL that starts with https:// or http://")


class Webhook(Thread):
    """Posts due alerts in order, until each is taken. The URL is a secret, so no message quotes it."""

    def __init__(self, url: str, result: Path) -> None:
        super().__init__(daemon=True)
        self._url, self._result = url, result
        self._ending = Event()

    def finish(self) -> None:
        """Gives what is due one more try. The rest goes out after the next start."""
        self._ending.set()
        self.join(TIMEOUT_SECONDS)

    def run(self) -> None:
        journal, failures, is_last = Journal(self._result), 0, False
        while not is_last:
            is_last = self._ending.wait(pause_after(failures) if failures else 0.2)
            due = "SELECT key, alert FROM alerts WHERE is_due ORDER BY rowid LIMIT 1"
            while rows := journal.sql.execute(due).fetchall():
                if not self._deliver(json.loads(rows[0][1])):
                    failures += 1
                    break
                failures = 0
                journal.sql.execute("UPDATE alerts SET is_due = 0 WHERE key = ?", rows[0][:1])

    def _deliver(self, alert: Json) -> bool:
        """Whether the alert is done with, taken or not."""
        import requests

        headers = {"Idempotency-Key": alert["key"]}
        try:
            with requests.post(
                self._url,
                json=webhook_body(alert),
                headers=headers,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
                stream=True,
            ) as response:
                status = response.status_code
            if status < 300:
                return True
            cause, is_passing = f"status {status}", status >= 500 or status in (408, 425, 429)
        except (requests.RequestException, ValueError) as error:
            cause, is_passing = type(error).__name__, True
        is_passing &= alert["raised_at"] > iso(time.time() - GIVE_UP_SECONDS)
        LOGGER.warning(
            "The webhook failed (%s); %s.", cause, "trying again" if is_passing else "alert not sent"
        )
        return not is_passing
