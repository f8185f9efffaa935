"""A small synthetic topic: floods against small talk, and blue blobs against red ones."""

import io

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image, ImageDraw

from groundswell.models.topics.making import topic_from_labels

FLOOD = ["flood", "river", "evacuated", "sandbags", "levee", "rescue"]
TALK = ["movie", "homework", "guitar", "birthday", "football", "shopping", "haircut", "concert"]
FILLER = ["today", "morning", "people", "town", "friend", "street", "night", "week", "family", "road"]


def sentence(random, words):
    return " ".join([*random.choice(words, 2, replace=False), *random.choice(FILLER, 3, replace=False)])


def draw(seed, *, blue, form="PNG"):
    random = np.random.default_rng(seed)
    image = Image.new("RGB", (64, 64), "white")
    for x, y, size, shade in random.integers([0, 0, 5, 120], [56, 56, 14, 255], (14, 4)).tolist():
        ImageDraw.Draw(image).ellipse([x, y, x + size, y + size], (0, 0, shade) if blue else (shade, 0, 0))
    buffer = io.BytesIO()
    image.save(buffer, form)
    return buffer.getvalue()


@pytest.fixture(scope="session")
def picture():
    return draw


@pytest.fixture(scope="session")
def labelled():
    random = np.random.default_rng(0)
    labels = np.arange(300) % 2 == 0
    return pa.table(
        {"text": [sentence(random, FLOOD if label else TALK) for label in labels], "label": labels}
    )


@pytest.fixture(scope="session")
def floods(labelled):
    labels = labelled["label"].to_numpy()
    images = [draw(row, blue=label) if row < 40 else None for row, label in enumerate(labels)]
    return topic_from_labels("floods", labelled.append_column("image", pa.array(images)), labels)[0]
