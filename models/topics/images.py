"""The image classifier: SIFT key points, a visual dictionary, a histogram and a support vector machine."""

import importlib.util
import io
import os
import warnings
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from groundswell.formats.arrays import Array, pack, unpack
from groundswell.models.topics.classifier import Classifier
from groundswell.models.topics.image_files import TOO_LARGE, UNREADABLE, UnusableImage, read_image

KIND, VERSION = "topic image model", 1
SCORED, BLANK, NO_EXTRA = "scored", "no key points", "images extra not installed"
MAX_PIXELS = 64_000_000
SIDE = 256  # images are scaled to this many pixels squared
KEY_POINTS = 400
NEAREST_WORDS = 3
COLOUR_WEIGHTS = np.array([1, 4, 4], np.float32)  # of lightness and the two hues, beside a unit descriptor
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "AVIF")


def describe(data: bytes) -> Array:
    """A row of bytes for each key point: its SIFT descriptor, then the Lab colour around it."""
    import cv2

    pixels = _decode(data)
    sift = cv2.SIFT.create(nfeatures=KEY_POINTS, contrastThreshold=0.02)
    points, descriptors = sift.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
    if not points:
        raise UnusableImage(BLANK)
    x, y = np.asarray(cv2.KeyPoint.convert(points), int).T
    colours = cv2.cvtColor(cv2.blur(pixels, (5, 5))[None, y, x], cv2.COLOR_RGB2Lab)[0]
    # Regular patterns tie in strength, and OpenCV keeps all that tie.
    return np.hstack([descriptors.astype(np.uint8), colours])[: 2 * KEY_POINTS]


def _decode(data: bytes) -> Array:
    from PIL import Image, ImageOps

    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # ours is the lower limit
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft("RGB", (SIDE, SIDE))
            upright = ImageOps.exif_transpose(image).convert("RGB")
    except Image.DecompressionBombError as error:
        raise UnusableImage(TOO_LARGE) from error
    except Exception as error:  # decoders report damage in many ways
        raise UnusableImage(UNREADABLE) from error
    scale = SIDE / (upright.width * upright.height) ** 0.5
    width, height = (min(max(round(side * scale), 1), 4 * SIDE) for side in upright.size)
    return np.asarray(upright.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2))


def key_point_vectors(described: Array) -> Array:
    """RootSIFT (Arandjelovic and Zisserman 2012) beside the weighted colour."""
    sift, colours = described[:, :-3].astype(np.float32), described[:, -3:].astype(np.float32)
    rooted = np.sqrt(sift / np.maximum(sift.sum(axis=1, keepdims=True), 1))
    return np.hstack([rooted, (colours / 128 - 1) * COLOUR_WEIGHTS])


def histogram(described: Array, dictionary: Array) -> Array:
    """How often each visual word is among a key point's nearest, as square roots of shares."""
    closeness = key_point_vectors(described) @ dictionary.T - (dictionary**2).sum(axis=1) / 2
    counts = np.zeros(len(dictionary), np.float32)
    for _ in range(NEAREST_WORDS):
        nearest = closeness.argmax(axis=1)
        counts += np.bincount(nearest, minlength=len(dictionary))
        closeness[np.arange(len(nearest)), nearest] = -np.inf
    return np.asarray(np.sqrt(counts / counts.sum()))


def describe_all(
    sources: Sequence[str | bytes], hosts: Collection[str] = (), then: Callable[[Array], Array] = np.asarray
) -> tuple[list[Array], Array]:
    """The key points of each usable image, passed through `then`, and the status of every image."""
    if not (importlib.util.find_spec("cv2") and importlib.util.find_spec("PIL")):
        return [], np.full(len(sources), NO_EXTRA)

    def attempt(source: str | bytes) -> Array | str:
        try:
            return then(describe(read_image(source, hosts)))
        except UnusableImage as error:
            return str(error)

    # With a thread an image, the libraries' own threads would only get in the way.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(16 if hosts else os.cpu_count()) as threads:
        results = list(threads.map(attempt, sources))
    statuses = np.array([result if isinstance(result, str) else SCORED for result in results], str)
    return [result for result in results if not isinstance(result, str)], statuses


@dataclass(frozen=True)
class ImageModel:
    dictionary: Array
    classifier: Classifier

    def probabilities(
        self, sources: Sequence[str | bytes], hosts: Collection[str] = ()
    ) -> tuple[Array, Array]:
        """Each image's probability, or NaN where it is unusable, and its status."""
        histograms, statuses = describe_all(sources, hosts, lambda found: histogram(found, self.dictionary))
        probabilities = np.full(len(sources), np.nan)
        if histograms:
            rows = sparse.csr_array(np.stack(histograms))
            probabilities[statuses == SCORED] = self.classifier.probabilities(rows)
        return probabilities, statuses

    def to_bytes(self) -> bytes:
        arrays = {"dictionary": self.dictionary} | self.classifier.to_arrays()
        return pack(arrays, KIND, VERSION, compress=True)

    @classmethod
    def from_bytes(cls, data: bytes) -> "ImageModel":
        arrays = unpack(data, KIND, VERSION)
        return cls(arrays["dictionary"], Classifier.from_arrays(arrays))
