"""The transform, on both local engines."""

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing import test_stream
from apache_beam.transforms.window import TimestampedValue
from hashtags.streams import six_weeks

from groundswell.models.hashtags.reading import latest
from groundswell.transforms.hashtags import FindHashtagEvents
from groundswell.transforms.hourly import GATE_DELAY, end_of
from groundswell.transforms.parts import Part

POSTS = six_weeks()
HOURS = pc.unique(POSTS["hour"]).to_pylist()
ZONE = "Asia/Kolkata"  # the evening posts fall on the next day there, in an hour that spans midnight


def keep(part, folder):
    (folder / part.name).mkdir(exist_ok=True, parents=True)
    pq.write_table(part.table, folder / part.name / f"{len(list(folder.glob('*/*')))}.parquet")


def run_bounded(posts, folder, snapshot=None, zone=ZONE):
    """As in `detect`, the last hour is provisional. The others come in two parts that share days."""
    is_open = pc.field("hour") == pc.max(posts["hour"])
    closed = posts.filter(~is_open)
    parts = [Part("posts", closed[start::2]) for start in (0, 1)]
    with beam.Pipeline(FnApiRunner()) as pipeline:
        snapshots = pipeline | "Saved" >> beam.Create([Part("snapshot", snapshot)]) if snapshot else None
        source = pipeline | beam.Create([*parts, Part("posts", posts.filter(is_open), provisional=True)])
        source | FindHashtagEvents(zone, snapshots=snapshots) | beam.Map(keep, folder)
    return pq.read_table(folder / "hashtags"), pq.read_table(folder / "snapshot")


@pytest.fixture(scope="module")
def in_one_run(tmp_path_factory):
    return latest(run_bounded(POSTS, tmp_path_factory.mktemp("whole"))[0])


def test_a_bounded_run_judges_every_tag(in_one_run):
    columns = ("hashtag", "posts", "kind", "weekday", "peak", "as_of")
    assert [[str(row[name]) for name in columns] for row in in_one_run.to_pylist()] == [
        ["mondayrun", "30", "periodic", "Monday", "None", "2024-02-12"],
        ["quake", "30", "spike", "None", "2024-02-07", "2024-02-12"],
        ["news", "126", "none", "None", "None", "2024-02-12"],
    ]


def test_resumed_halves_equal_one_run(in_one_run, tmp_path):
    cut = HOURS[2 * 35]  # a Monday morning, with more to come that day
    first, snapshot = run_bounded(POSTS.filter(pc.field("hour") <= cut), tmp_path / "1")
    second, _ = run_bounded(POSTS.filter(pc.field("hour") >= cut), tmp_path / "2", snapshot)
    assert latest(pa.concat_tables([first, second])) == in_one_run
    with pytest.raises(Exception, match="counted by days in Asia/Kolkata, so they cannot continue in UTC"):
        run_bounded(POSTS.filter(pc.field("hour") >= cut), tmp_path / "3", snapshot, zone="UTC")


def test_a_stream_reports_changes_as_days_end_and_agrees_with_batch(in_one_run, tmp_path):
    stream = test_stream.TestStream()
    for hour in HOURS:
        part = Part("posts", POSTS.filter(pc.field("hour") == hour))
        stream.advance_watermark_to(end_of(hour, GATE_DELAY))
        stream.add_elements([TimestampedValue(part, end_of(hour, GATE_DELAY))])
    stream.advance_watermark_to_infinity()

    def stamped(part, at=beam.DoFn.TimestampParam):
        emitted = pa.repeat(at.to_rfc3339()[:16], len(part.table))
        return Part(part.name, part.table.append_column("emitted", emitted))

    with beam.Pipeline(BundleBasedDirectRunner(), PipelineOptions([], streaming=True)) as pipeline:
        found = pipeline | stream | FindHashtagEvents(ZONE, streaming=True)
        found | beam.Map(stamped) | beam.Map(keep, tmp_path)

    changes = pq.read_table(tmp_path / "hashtag_changes").sort_by("as_of").to_pylist()
    assert [(row["hashtag"], row["kind"], row["emitted"]) for row in changes] == [
        ("mondayrun", "periodic", "2024-01-28T19:00"),  # the 28th day, the first with enough history
        ("quake", "spike", "2024-02-07T19:00"),
    ]
    assert latest(pq.read_table(tmp_path / "hashtags")) == in_one_run
