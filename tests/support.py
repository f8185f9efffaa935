"""Small synthetic streams, and ways to run the graph and its stages on them."""

import pickle
import random
import tempfile
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from groundswell import DetectEvents, Part
from groundswell.formats.schema import POST

SHARED = Path(__file__).parents[2] / "shared"
needs_shared = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="../shared is absent")
START = datetime(2024, 5, 1, tzinfo=UTC)
START_HOUR = int(START.timestamp()) // 3600
PATIENCE = 300  # seconds. Kernels may have to be compiled, and only a failing test waits this long.


def post(id_, hours, text, **fields):
    time = START + timedelta(hours=hours)
    return {"id": str(id_), "created_at": time, "text": text, "source": "test", "position": 0, **fields}


def table(posts):
    return pa.Table.from_pylist(posts, POST)


def stream(seed=0, count=900, hours=12):
    """Overlapping stories in English and French among noise. Many posts share a timestamp."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("bcdfgklmnprtvz", k=3)) + rng.choice(["ak", "ob", "um"]) for _ in range(700)]
    stories = [
        (rng.sample(words, 14), rng.uniform(0, hours), rng.choice(["en", "en", "fr"])) for _ in range(9)
    ]
    posts = []
    for number in range(count):
        if rng.random() < 0.7:
            vocabulary, peak, language = rng.choice(stories)
            hour = min(abs(rng.gauss(peak, 2)), hours - 0.01)
            text = " ".join(
                [*rng.sample(vocabulary, 4), *rng.sample(words, 2), f"#{vocabulary[0]}"][: rng.randint(5, 7)]
            )
        else:
            hour, language, text = rng.uniform(0, hours), "en", " ".join(rng.sample(words, 6))
        posts.append(
            post(number, int(hour * 10) / 10, text, author=f"a{rng.randrange(200)}", language=language)
        )
    return posts


def advance(stage, **tables):
    """A Beam-free stage's outputs by name."""
    outputs = defaultdict(list)
    for name, rows in stage.advance(tables):
        outputs[name].append(rows)
    return {name: pa.concat_tables(found) for name, found in outputs.items()}


def _keep(part, folder):
    Path(folder, uuid.uuid4().hex).write_bytes(pickle.dumps(part))


def collect(build, streaming=False):
    """The parts that `build(pipeline)` emits."""
    runner = BundleBasedDirectRunner() if streaming else FnApiRunner()
    with tempfile.TemporaryDirectory() as folder:
        with beam.Pipeline(runner, PipelineOptions([], streaming=streaming)) as pipeline:
            _ = build(pipeline) | beam.Map(_keep, folder)
        return [pickle.loads(path.read_bytes()) for path in Path(folder).iterdir()]


def run_batch(batches, settings=None, snapshots=None):
    def build(pipeline):
        earlier = pipeline | "Earlier" >> beam.Create(snapshots) if snapshots else None
        posts = pipeline | beam.Create([Part("posts", table(batch)) for batch in batches])
        return posts | DetectEvents(settings, snapshots=earlier)

    return collect(build)


def rows(parts, name):
    """A table's rows, in an order that does not depend on the run."""
    found = [row for part in parts if part.name == name for row in part.table.to_pylist()]
    return sorted(found, key=repr)


def outcomes(parts):
    totals = defaultdict(int)
    for row in rows(parts, "counts"):
        totals[row["outcome"]] += row["count"]
    return {outcome: count for outcome, count in totals.items() if count}
