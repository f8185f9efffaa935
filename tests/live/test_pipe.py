import os
import threading

import pytest

from groundswell import GroundswellError
from groundswell.runners.live.sources import open_feed, pipe
from support import PATIENCE


@pytest.fixture
def fifo(tmp_path, monkeypatch):
    """A feed on a named pipe, and a way to write to it."""
    monkeypatch.setattr(pipe, "BATCH_SECONDS", 0.05)
    os.mkfifo(tmp_path / "fifo")
    end, stop = os.open(tmp_path / "fifo", os.O_RDWR), threading.Event()
    yield open_feed(str(tmp_path / "fifo")).batches(None, stop), end, stop
    os.close(end)


def test_a_stop_delivers_all_that_was_read(fifo, monkeypatch):
    batches, end, stop = fifo
    os.write(end, b'\xef\xbb\xbf{"n": 1}\r\n\n{"n"')
    assert next(batches).records == [b'{"n": 1}\r']
    monkeypatch.setattr(pipe, "_LINE_SECONDS", PATIENCE)
    stop.set()
    threading.Timer(0.3, os.write, (end, b": 2}\n")).start()  # after the last batch's moment
    assert [record for batch in batches for record in batch.records] == [b'{"n": 2}']


def test_an_endless_line_is_cut_and_the_feed_goes_on(fifo, monkeypatch):
    batches, end, _ = fifo
    monkeypatch.setattr(pipe, "MAX_JSON_BYTES", 2000)
    found = []
    for data in (b'{"n": "' + b"x" * 3000, b"x" * 3000, b'"}\n{"n": 2}\n'):
        os.write(end, data)
        found += next(batches).records
    assert [len(found[0]), *found[1:]] == [1000, b'{"n": 2}']


def test_another_format_is_refused(fifo):
    batches, end, _ = fifo
    os.write(end, b"created_at,text\n2024-05-01,hello\n")
    with pytest.raises(GroundswellError, match="watch a folder"):
        next(batches)
