"""Times writing, opening and serving a result's report. Usage: python benchmarks/report.py DIR"""

import json
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.request import urlopen

from playwright.sync_api import sync_playwright
from timing import groundswell

from groundswell.models.result import Result
from groundswell.report.page import write_report
from groundswell.report.server import Server

REPEATS = 3


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def time_writing(folder: Path, path: Path) -> None:
    command = groundswell("report", folder, "--to", path)
    print(f"groundswell report: {command.seconds:.2f} s, {command.peak_megabytes:.0f} MB of memory")
    times = [timed(lambda: write_report(Result(folder), path)) for _ in range(REPEATS)]
    print(f"without start-up, as in a run: {statistics.median(times):.2f} s")
    print(f"size: {path.stat().st_size / 1e6:.2f} MB")


def time_opening(path: Path) -> None:
    """Each time in a new browser context, from the start of navigation."""
    steps: dict[str, list[float]] = {"list": [], "timeline": [], "then an event's page": []}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(REPEATS):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(path.as_uri(), wait_until="commit")
            for step, selector in (("list", ".item"), ("timeline", ".chart .trace")):
                page.wait_for_function("found => document.querySelector(found)", arg=selector)
                steps[step].append(time.perf_counter() - start)
            page.click(".item")
            steps["then an event's page"].append(timed(partial(page.wait_for_selector, ".post")))
            page.close()
    print("open:", "; ".join(f"{step} {statistics.median(times):.2f} s" for step, times in steps.items()))


def time_serving(folder: Path) -> None:
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def ask(name: str, path: str) -> bytes:
            start = time.perf_counter()
            with urlopen(f"{server.url}api/{path}") as reply:
                body: bytes = reply.read()
            print(f"serve, {name}: {time.perf_counter() - start:.2f} s, {len(body) / 1e3:,.0f} kB")
            return body

        ask("overview", "overview")
        story = json.loads(ask("whole run", "listing"))["stories"][0]
        ask("a day", f"listing?start={story['hour'] - 12}&stop={story['hour'] + 12}")
        ask("a search", "listing?q=police")
        ask("an event", f"story?id={story['id']}")
        ask("hashtags", "hashtags")
        server.shutdown()


if __name__ == "__main__":
    result = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        time_writing(result, Path(scratch, "report.html"))
        time_opening(Path(scratch, "report.html"))
    time_serving(result)
