"""Makes a whole topic from a table of posts, with labels or with keywords."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.models.topics.bootstrap import weak_labels
from groundswell.models.topics.images import SCORED, ImageModel, describe_all
from groundswell.models.topics.settings import Settings
from groundswell.models.topics.topic import Topic
from groundswell.models.topics.training import Report, distinct_rows, train_images, train_text

MAX_WEAK_EXAMPLES = 50_000  # of each class
MAX_IMAGES = 20_000


def topic_from_labels(
    name: str,
    posts: pa.Table,
    labels: Array,
    *,
    language: str = "en",
    prevalence: float | None = None,
    image_hosts: Sequence[str] = (),
) -> tuple[Topic, Report]:
    """Trains on `text` and, where enough posts have one, on `image`."""
    model, seeds, text_report = train_text(posts["text"].combine_chunks(), labels, language, prevalence)
    if not seeds:
        raise GroundswellError(
            "no word is much commoner in the relevant posts than in others; label more posts"
        )
    hosts = tuple(host.lower() for host in image_hosts)
    settings = Settings(name, languages=(language,), image_hosts=hosts, seed_terms=tuple(seeds))
    report = {"labels": "given", "text": text_report}
    images = None
    if "image" in posts.column_names and posts["image"].null_count < len(posts):
        images, report["images"] = _image_model(posts["image"], labels, hosts)
    return Topic(settings, model, images), report


def topic_from_keywords(
    name: str,
    posts: pa.Table,
    keywords: Sequence[str],
    *,
    language: str = "en",
    prevalence: float | None = None,
) -> tuple[Topic, Report]:
    """A first topic, from weak labels. The report's figures only show agreement with those."""
    texts = posts["text"].combine_chunks()
    texts = texts.take(distinct_rows(texts, np.zeros(len(texts), bool)))
    is_usable, labels = weak_labels(texts, keywords, language)
    rows = np.concatenate(
        [np.flatnonzero(is_usable & side)[:MAX_WEAK_EXAMPLES] for side in (labels, ~labels)]
    )
    share = prevalence or float(labels.mean())
    model, seeds, text_report = train_text(texts.take(rows), labels[rows], language, share)
    settings = Settings(name, languages=(language,), seed_terms=tuple(dict.fromkeys([*keywords, *seeds])))
    return Topic(settings, model), {"labels": "weak", "keywords": list(keywords), "text": text_report}


def _image_model(
    column: pa.ChunkedArray, labels: Array, hosts: Sequence[str]
) -> tuple[ImageModel | None, Report]:
    rows = np.flatnonzero(np.asarray(column.is_valid()))
    rows = rows[np.asarray(pc.sort_indices(column.take(rows)))]
    rows = np.random.default_rng(0).permutation(rows)[:MAX_IMAGES]
    described, statuses = describe_all(column.take(rows).to_pylist(), hosts)
    report: Report = {"statuses": dict(sorted(Counter(statuses.tolist()).items()))}
    try:
        model, trained = train_images(described, labels[rows[statuses == SCORED]])
    except GroundswellError as error:  # a few stray images must not cost the text model
        return None, report | {"not_trained": str(error)}
    return model, report | trained
