"""The event browser as one HTML file that loads nothing else."""

import base64
import functools
import gzip
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from string import Template

import msgspec

from groundswell.formats.errors import GroundswellError
from groundswell.models.result import Result
from groundswell.report.choice import Query
from groundswell.report.digest import Depth, Digest
from groundswell.report.hashtags import hashtag_digest
from groundswell.report.scan import Json

REPORT, REDACTED_REPORT = "report.html", "report-redacted.html"
MAX_EVENTS, MAX_HELD = 4_000, 1_000
DEPTH = Depth(post_bytes=4_000_000, images=48, trends=750)
# They share one scope, in this order.
SCRIPTS = (
    "dom", "time", "route", "source", "ranking", "charts", "timeline", "events", "posts", "story", "hashtags",
    "calendar", "quality", "live", "controls", "app",
)  # fmt: skip
_ASSETS = files("groundswell.report") / "assets"


def write_report(result: Result, path: Path | None = None, *, redacted: bool = False) -> Path:
    """Writes the page, by default into the result's folder. The file appears whole or not at all."""
    path = path or result.folder / (REDACTED_REPORT if redacted else REPORT)
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise GroundswellError(f"cannot write {path}: give a file name that ends in .html")
    digest = Digest(result, redacted=redacted)
    with ThreadPoolExecutor(1) as beside:  # Arrow and zlib release the GIL
        beside.submit(_chart_library)
        hashtags = beside.submit(lambda: _packed(hashtag_digest(result)))
        listing = digest.listing(Query(), MAX_EVENTS, MAX_HELD, DEPTH)
        details = beside.submit(_packed, listing.pop("details"))
        blocks = {"overview": _packed(digest.overview()), "listing": _packed(listing)}
    page = render_page(blocks | {"details": details.result(), "hashtags": hashtags.result()})

    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(page)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return path


def render_page(blocks: dict[str, str]) -> bytes:
    """The page around blocks of data. With none, it asks the server that it came from.

    Users' text reaches the page only inside these blocks, in base 64, so it cannot become markup.
    """
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    library, library_hash = _chart_library()
    server = "'none'" if blocks else "'self'"
    policy = (
        f"default-src 'none'; script-src {_hash(script.encode())} {library_hash}; style-src 'unsafe-inline'; "
        f"img-src data:; base-uri 'none'; form-action 'none'; connect-src {server}"
    )
    data = (
        f'<script type="application/gzip" id="block-{name}">{block}</script>'
        for name, block in (blocks | {"charts": library}).items()
    )
    fields = {"policy": policy, "style": _asset("page.css"), "blocks": "\n".join(data), "script": script}
    return Template(_asset("page.html")).substitute(fields).encode()


@functools.cache
def _chart_library() -> tuple[str, str]:
    """Plotly's script, packed, and its hash. Its Python half is never imported."""
    script = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_bytes()
    return _compressed(script), _hash(script)


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _packed(data: Json) -> str:
    return _compressed(msgspec.json.encode(data))


def _compressed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, compresslevel=2, mtime=0)).decode()


def _hash(script: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"
