"""Runs whole processes for the benchmarks."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

GROUNDSWELL = Path(sys.executable).with_name("groundswell")


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float  # of the process and its children together
    output: str


def megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]) / 1e6
    return 0.0


def run(*command: object) -> Run:
    began, peak = time.perf_counter(), 0.0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    while True:
        try:
            output, errors = process.communicate(timeout=min(0.02 + (time.perf_counter() - began) / 10, 0.25))
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, megabytes(process))
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{errors}")
    return Run(time.perf_counter() - began, peak, output)


def groundswell(*arguments: object) -> Run:
    return run(GROUNDSWELL, *arguments)
