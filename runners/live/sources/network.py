"""What network feeds share: reconnecting with back-off, and taking silence for death."""

import contextlib
import logging
import queue
import random
import time
from collections.abc import Iterator, Mapping
from threading import Event, Thread
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading.options import MAX_JSON_BYTES
from groundswell.runners.live.sources.feed import BATCH_RECORDS, BATCH_SECONDS, Batch, Gap

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

LOGGER = logging.getLogger("groundswell.live")
SILENCE_SECONDS = 45.0  # three of Mastodon's heartbeats
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0
STEADY_SECONDS = 30.0  # after which a connection's end starts the back-off afresh


class Heard(NamedTuple):
    """A message or a heartbeat, with the cursor that follows it and the stream's time."""

    record: bytes | None
    cursor: Any
    time: float
    gap: Gap | None = None


def pause_after(failures: int) -> float:
    """Doubles up to a limit, with jitter so that clients who failed together do not return together."""
    return min(FIRST_PAUSE * 2.0 ** min(failures, 20), LONGEST_PAUSE) * random.uniform(0.5, 1)


class NetworkFeed:
    """Listens on a thread of its own, so that neither a stop nor a batch waits for the network."""

    kind: str

    def __init__(self, url: str, silence: float) -> None:
        self.name = urlsplit(url)._replace(query="", fragment="").geturl()
        self._silence = silence
        self._has_connected = False

    def listen(self, cursor: Any) -> Iterator[Heard]:
        """One connection's messages. An OSError leads to another try, a GroundswellError does not."""
        raise NotImplementedError

    def batches(self, cursor: Any, stop: Event) -> Iterator[Batch]:
        inbox: queue.Queue[Heard | Exception] = queue.Queue(BATCH_RECORDS)
        Thread(target=self._keep_listening, args=(cursor, inbox, stop), daemon=True).start()
        is_last = False
        while not is_last:
            is_last = stop.wait(0 if inbox.full() else BATCH_SECONDS)
            items = [inbox.get() for _ in range(inbox.qsize())]
            heard = [item for item in items if isinstance(item, Heard)]
            yield Batch(
                [item.record for item in heard if item.record],
                gaps=[item.gap for item in heard if item.gap],
                cursor=heard[-1].cursor if heard else None,
                until=heard[-1].time if heard else None,
            )
            if items and isinstance(items[-1], Exception):
                raise items[-1]

    def _keep_listening(self, cursor: Any, inbox: "queue.Queue[Heard | Exception]", stop: Event) -> None:
        failures = 0
        while not stop.is_set():
            started, cause = time.monotonic(), "the server closed the connection"
            try:
                for heard in self.listen(cursor):
                    if stop.is_set():
                        return
                    self._has_connected, cursor = True, heard.cursor
                    inbox.put(heard)
            except OSError as error:
                cause = str(error) or type(error).__name__
            except Exception as error:
                inbox.put(error)
                return
            if stop.is_set():
                return
            failures = 0 if time.monotonic() - started > STEADY_SECONDS else failures + 1
            pause = pause_after(failures)
            LOGGER.warning("%s: %s. Connecting again in %.0f s.", self.name, cause, pause)
            stop.wait(pause)

    def refusal(self, status: int, headers: Mapping[str, str]) -> Exception:
        """A wrong address or token fails at once. From a server that has worked, only a bad token does."""
        answer = f"the server answered with status {status}"
        if status == 401 or (status == 403 and not self._has_connected):
            return GroundswellError(f"{self.name}: {answer}. Mastodon needs a valid MASTODON_ACCESS_TOKEN")
        if self._has_connected or status >= 500 or status in (408, 429):
            return ConnectionError(answer)
        if moved := headers.get("Location"):  # not followed, since the token would go along
            return GroundswellError(f"{self.name} has moved; watch {moved.partition('?')[0]!r} instead")
        return GroundswellError(f"{self.name}: {answer}, not with a stream")

    @contextlib.contextmanager
    def websocket(self, url: str, headers: Mapping[str, str]) -> Iterator["ClientConnection"]:
        from websockets.exceptions import InvalidStatus, WebSocketException
        from websockets.sync.client import connect

        try:
            with connect(
                url,
                additional_headers=headers,
                open_timeout=self._silence,
                close_timeout=1,
                ping_interval=None,  # a pong can wait behind a backlog of messages
                max_size=MAX_JSON_BYTES,
                max_queue=1024,
            ) as socket:
                yield socket
        except InvalidStatus as error:
            raise self.refusal(error.response.status_code, error.response.headers) from None
        except WebSocketException as error:
            raise ConnectionError(f"the connection ended ({error})") from None
        except TimeoutError:
            raise self.silent() from None

    def silent(self) -> Exception:
        return ConnectionError(f"nothing was heard for {self._silence:g} s")
