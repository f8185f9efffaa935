"""Where live posts come from."""

from pathlib import Path
from urllib.parse import urlsplit

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import ReadOptions
from groundswell.runners.live.sources.feed import Batch, Feed, Gap
from groundswell.runners.live.sources.folder import Folder
from groundswell.runners.live.sources.jetstream import PUBLIC_JETSTREAM, Jetstream
from groundswell.runners.live.sources.mastodon import Mastodon
from groundswell.runners.live.sources.network import SILENCE_SECONDS
from groundswell.runners.live.sources.pipe import Pipe

__all__ = ["Batch", "Feed", "Gap", "open_feed"]


def open_feed(
    source: str,
    options: ReadOptions | None = None,
    *,
    silence: float = SILENCE_SECONDS,
    result: Path | None = None,
) -> Feed:
    """The feed that a user named. Nothing is connected or read yet.

    Args:
        source: "-", "bluesky", a folder, a file, a named pipe, or the URL of a Jetstream or Mastodon stream.
        options: How to read a folder's files.
        silence: The seconds after which a silent socket counts as dead.
        result: The result's folder, which is not input even if it lies inside the source.
    """
    if source == "-":
        return Pipe(None)
    if source == "bluesky":
        return Jetstream(PUBLIC_JETSTREAM, silence)
    if "://" not in source:
        path = Path(source).expanduser()
        if not source or not path.exists():
            raise GroundswellError(f"{source}: no such folder; SOURCE is a folder, a URL, bluesky or -")
        return Pipe(path) if path.is_fifo() else Folder(path, options or ReadOptions(), result)
    try:
        url = urlsplit(source)
        has_host = bool(url.hostname) and url.port != 0
    except ValueError:
        has_host = False
    if not has_host or url.scheme not in ("ws", "wss", "http", "https"):
        raise GroundswellError("a stream's URL looks like wss://HOST/subscribe or https://HOST")
    if url.username or "access_token" in url.query:
        raise GroundswellError("leave credentials out of the URL; set MASTODON_ACCESS_TOKEN instead")
    if url.scheme in ("ws", "wss") and "/api/v1/streaming" not in url.path:
        return Jetstream(source, silence)
    return Mastodon(source, silence)
