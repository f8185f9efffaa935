"""The few calls of Flink's REST API that are needed here."""

import time
from typing import Any

import requests

from groundswell.formats.errors import GroundswellError

ENDED = ("FINISHED", "CANCELED", "FAILED")


class Flink:
    """A JobManager, given as HOST:PORT or as an http:// address."""

    def __init__(self, master: str) -> None:
        self.address = master.removeprefix("http://").rstrip("/")
        if "://" in self.address:
            raise GroundswellError(f"give the JobManager as HOST:PORT, not as {master}")

    def get(self, path: str) -> Any:
        return self._call("GET", path)

    def version(self) -> str:
        return str(self.get("config")["flink-version"])

    def slots(self) -> int:
        return int(self.get("overview")["slots-total"])

    def jobs(self, name: str) -> dict[str, str]:
        """The state of each job of this name, by id."""
        return {job["jid"]: job["state"] for job in self.get("jobs/overview")["jobs"] if job["name"] == name}

    def state(self, job: str) -> str:
        return str(self.get(f"jobs/{job}/status")["status"])

    def last_failure(self, job: str) -> str | None:
        failures = self.get(f"jobs/{job}/exceptions")["exceptionHistory"]["entries"]
        return root_cause(failures[0]["stacktrace"]) if failures else None

    def cancel(self, job: str) -> None:
        self._call("PATCH", f"jobs/{job}")
        self._await_end(job)

    def stop_with_savepoint(self, job: str, folder: str) -> str:
        """Returns the savepoint's path. Open hours stay open: the job is not drained."""
        body = {"target-directory": folder, "cancel-job": True}
        request = self._call("POST", f"jobs/{job}/savepoints", body)["request-id"]
        while (answer := self.get(f"jobs/{job}/savepoints/{request}"))["status"]["id"] != "COMPLETED":
            time.sleep(0.5)
        if failure := answer["operation"].get("failure-cause"):
            raise GroundswellError(f"Flink could not take a savepoint: {root_cause(failure['stack-trace'])}")
        self._await_end(job)
        return str(answer["operation"]["location"])

    def _await_end(self, job: str) -> None:
        while self.state(job) not in ENDED:
            time.sleep(0.5)

    def _call(self, method: str, path: str, body: Any = None) -> Any:
        try:
            answer = requests.request(method, f"http://{self.address}/{path}", json=body, timeout=120)
            answer.raise_for_status()
            return answer.json()
        except requests.ConnectionError:
            raise GroundswellError(f"no Flink JobManager answers at {self.address}") from None
        except requests.RequestException as error:
            raise GroundswellError(f"Flink at {self.address} did not answer as expected: {error}") from None


def root_cause(trace: str) -> str:
    """The line of a Java stack trace that says what went wrong, be it in Java or in a Python worker."""
    cause = trace.rpartition("Caused by: ")[2]
    lines = [line for line in cause.splitlines() if line and not line[0].isspace()] or [trace]
    return lines[-1] if "Traceback" in cause else lines[0]
