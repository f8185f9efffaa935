"""Thumbnails of posts' local images. Nothing is fetched, and only what decodes as a picture is shown."""

import base64
import io
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array

SIDE = 320
MAX_PIXELS = 25_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "GIF")


def thumbnails(images: pa.ChunkedArray, stories: Array, limit: int) -> pa.Array:
    """A `data:` URI or null for each post. At most `limit` are tried, spread over the first stories."""
    is_local = pc.invert(pc.match_substring_regex(images, r"^\w+://")).fill_null(False)
    rows = np.flatnonzero(np.asarray(is_local))
    each = max(limit // max(len(set(stories[rows])), 1), 4)
    pictures: list[str | None] = [None] * len(images)
    tried: Counter[int] = Counter()
    for row in rows.tolist():
        if tried.total() == limit:
            break
        if tried[stories[row]] < each:
            tried[stories[row]] += 1
            pictures[row] = thumbnail(images[row].as_py())
    return pa.array(pictures, pa.string())


def thumbnail(image: str) -> str | None:
    """Encoded afresh, which also leaves behind the place and camera that a photo may record."""
    from PIL import Image, ImageOps

    encoded = io.BytesIO()
    try:
        is_inline = image.startswith("data:")
        if not is_inline and not Path(image).is_file():
            return None
        source = io.BytesIO(base64.b64decode(image.partition(",")[2])) if is_inline else image
        with Image.open(source, formats=FORMATS) as picture:
            picture.draft("RGB", (SIDE, SIDE))
            if picture.width * picture.height > MAX_PIXELS:
                return None
            picture.thumbnail((SIDE, SIDE))
            ImageOps.exif_transpose(picture).convert("RGB").save(encoded, "JPEG", quality=70, comment=b"")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
