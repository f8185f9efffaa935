import dataclasses
from collections import Counter, defaultdict

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing import test_stream
from apache_beam.testing.util import assert_that, equal_to

from groundswell.formats.arrays import pack, unpack
from groundswell.models.topics import TopicGate, feedback
from groundswell.transforms.hourly import GATE_DELAY, end_of
from groundswell.transforms.parts import Part
from groundswell.transforms.topic import KeepTopic
from support import collect, outcomes
from support import rows as rows_in


def table(rows):
    """Rows are (hour, text) or (hour, text, other columns)."""
    plain = {"language": "en", "image": None, "created_at": 0}
    records = [
        {"id": f"{at:05}", "author": f"user{at}", "hour": hour, "text": text} | plain | dict(*more)
        for at, (hour, text, *more) in enumerate(rows)
    ]
    posts = pa.Table.from_pylist(records)
    return posts.set_column(5, "image", posts["image"].cast(pa.binary()))


def having(topic, **settings):
    return dataclasses.replace(topic, settings=dataclasses.replace(topic.settings, **settings))


def run(topic, *batches):
    """Every batch meets a new gate, loaded from the last one's snapshot."""
    outputs, saved = defaultdict(list), None
    for posts in batches:
        gate = TopicGate(topic)
        if saved:
            gate.load(unpack(saved, "topic", 1))
        for name, found in gate.advance({"posts": posts}):
            outputs[name] += found.to_pylist()
        saved = pack(gate.save(), "topic", 1)
    filtered = Counter()
    for row in outputs.pop("counts", []):
        filtered[row["reason"]] += row["count"]
    return outputs | {"filtered": filtered}


def hour_of(hour, text, count=12, **more):
    return [(hour, f"{text} {at}", more) for at in range(count)] + [(hour, "movie night")] * 60


def changes(outputs):
    return [
        (row["from_hour"].timestamp() / 3600, row["term"], row["change"]) for row in outputs["seed_changes"]
    ]


@pytest.fixture
def narrow(floods):
    return having(floods, seed_terms=("flood",))


def test_every_post_is_kept_or_counted_under_its_reason(narrow):
    topic = having(narrow, seed_users=("@Council",), stop_words=("pink floyd",))
    posts = [
        (0, "Flooding by the river"),
        (0, "#yycflood sandbags"),
        (0, "river levee", {"author": "council"}),
        (0, "river levee"),
        (0, "flood river", {"language": "de"}),
        (0, "flood river NSFW"),
        (0, "flood river Pink Floyd"),
        (0, "flood movie guitar homework concert"),
    ]
    outputs = run(topic, table(posts))
    assert [row["id"] for row in outputs["posts"]] == ["00000", "00001", "00002"]
    reasons = ["no seed", "language", "inappropriate word", "stop word", "not relevant"]
    assert outputs["filtered"] == dict.fromkeys(reasons, 1)
    assert topic.score(table(posts))["filtered"].to_pylist() == [None] * 3 + reasons


def test_a_seed_is_learned_for_the_next_hour_and_retired_when_stale(narrow):
    late = [(hour, "levee sandbags") for hour in (0, 1, 40, 41)]
    outputs = run(narrow, table(hour_of(0, "flood #Levee") + late))
    assert changes(outputs) == [(1, "levee", "added"), (41, "levee", "retired as stale")]
    assert [row["hour"] for row in outputs["posts"] if row["text"] == "levee sandbags"] == [1, 40]
    assert not run(having(narrow, feedback=False), table(hour_of(0, "flood #Levee")))["seed_changes"]


def test_a_seed_that_the_stream_takes_over_is_retired(narrow):
    outputs = run(narrow, table(hour_of(0, "flood bridge") + hour_of(1, "bridge concert", 200)))
    assert changes(outputs) == [(1, "bridge", "added"), (2, "bridge", "retired as off topic")]


def test_a_learned_seed_vouches_for_no_other(narrow):
    outputs = run(narrow, table(hour_of(0, "flood levee") + hour_of(1, "levee sandbags", 20)))
    assert len(outputs["posts"]) == 32
    assert changes(outputs) == [(1, "levee", "added")]


@pytest.mark.parametrize(
    "rows",
    [
        hour_of(0, "flood levee", 30, author="bot"),
        [(0, "flood levee")] * 30 + hour_of(0, "", 0),
        hour_of(0, "flood night"),
    ],
    ids=["one author", "one wording", "a common word"],
)
def test_no_seed_is_learned_from(narrow, rows):
    outputs = run(narrow, table(rows))
    assert outputs["posts"] and not outputs["seed_changes"]


def test_state_is_bounded(narrow, monkeypatch):
    monkeypatch.setattr(feedback, "MAX_TRACKED", 20)
    monkeypatch.setattr(feedback, "MAX_LEARNED", 3)
    rows = [row for hour in range(30) for row in hour_of(hour, f"flood a{hour}x b{hour}x c{hour}x d{hour}x")]
    gate = TopicGate(narrow)
    list(gate.advance({"posts": table(rows)}))
    assert len(gate.save()["learned"]) == 3
    assert len(gate.save()["terms"]) <= 20 + 3 + 4


def test_images_of_selected_posts_are_counted(narrow, picture):
    images = [picture(100, blue=True), b"not an image"]
    rows = [(0, text, {"image": image}) for text in ("flood river", "movie") for image in images]
    outputs = run(narrow, table(rows))
    assert [(row["status"], row["count"]) for row in outputs["images"]] == [("scored", 1), ("unreadable", 1)]
    assert len(outputs["posts"]) == 2


@pytest.mark.parametrize("seed", range(3))
def test_row_order_batching_and_snapshots_change_nothing(narrow, seed):
    random = np.random.default_rng(seed)
    rows = []
    for hour in np.cumsum(random.integers(1, 30, 12)).tolist():
        word = random.choice(["levee", "Levees", "sandbags", "rescue"])
        rows += hour_of(hour, f"flood {word}", random.integers(25)) + hour_of(hour, f"river {word}", 3)
    posts = table(rows)
    shuffled = posts.take(random.permutation(len(posts)))
    hourly = [shuffled.filter(pc.field("hour") == hour) for hour in posts["hour"].unique()]
    whole = run(narrow, posts)
    assert len(whole["seed_changes"]) > 2
    assert run(narrow, *hourly) == whole


def test_transform_keeps_the_relevant_posts(narrow, tmp_path):
    narrow.save(tmp_path)
    posts = table([*hour_of(0, "flood levee"), (1, "levee sandbags")])
    with beam.Pipeline(FnApiRunner()) as pipeline:
        parts = (
            pipeline
            | beam.Create([Part("posts", posts[-1:]), Part("posts", posts[:-1])])
            | KeepTopic(tmp_path)
        )
        sizes = parts | beam.Map(lambda part: (part.name, len(part.table)))
        assert_that(sizes, equal_to([("posts", 13), ("counts", 1), ("seed_changes", 1), ("snapshot", 1)]))


def test_a_stream_gives_the_batch_result(narrow, tmp_path):
    narrow.save(tmp_path)
    seeded_later = [(hour, "levee sandbags") for hour in (0, 1, 40, 41)]
    posts = table(hour_of(0, "flood levee") + hour_of(1, "flood bridge") + seeded_later)
    source = test_stream.TestStream().with_output_types(Part)
    # Hour 1 arrives before hour 0, and must wait for its seed. Each hour comes in two parts.
    for arriving, closing in (([1, 0], 0), ([], 1), ([40], 40), ([41], 41)):
        for hour in arriving:
            own = posts.filter(pc.field("hour") == hour)
            source.add_elements([Part("posts", own[1:]), Part("posts", own[:1])])
        source.advance_watermark_to(end_of(closing, GATE_DELAY + 1))
    source.advance_watermark_to_infinity()

    streamed = collect(lambda pipeline: pipeline | source | KeepTopic(tmp_path, streaming=True), True)
    batch = collect(lambda pipeline: pipeline | beam.Create([Part("posts", posts)]) | KeepTopic(tmp_path))
    for name in ("posts", "seed_changes"):
        assert rows_in(streamed, name) == rows_in(batch, name)
    assert outcomes(streamed) == outcomes(batch)
    assert [row["hour"] for row in rows_in(streamed, "posts") if row["text"] == "levee sandbags"] == [1, 40]
    assert sum(part.name == "posts" for part in streamed) == 3  # hour by hour
