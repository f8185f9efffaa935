"""The one graph, for batch and streaming. Only sources and sinks differ."""

import apache_beam as beam

from groundswell.models.events.classifier import read_model
from groundswell.models.hashtags.stage import MORE
from groundswell.pipelines.settings import Settings
from groundswell.transforms.clusters import ClusterPosts, MergeFragments
from groundswell.transforms.hashtags import FindHashtagEvents
from groundswell.transforms.intake import AcceptPosts, Tokenise
from groundswell.transforms.parts import split_off
from groundswell.transforms.ranking import RankEvents

HANDED_ON = "assigned", "summaries"  # from the first half to the second


class DetectEvents(beam.PTransform):
    """Takes the parts that `ReadPosts` emits, and emits the parts of every table of a result.

    Args:
        settings: See `Settings`.
        streaming: Emit each hour when the watermark passes it. Otherwise the input must be bounded.
        snapshots: The output of an earlier bounded run, to continue from. Its provisional parts are
            superseded by this run's.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        streaming: bool = False,
        snapshots: beam.PCollection | None = None,
    ) -> None:
        super().__init__()
        self._settings = settings or Settings()
        self._streaming = streaming
        self._snapshots = snapshots

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        halves = self._settings, self._streaming, self._snapshots
        handed_on, *finished = first_half(parts, *halves)
        return (*finished, *second_half(handed_on, *halves)) | "Outputs" >> beam.Flatten()


def first_half(
    parts: beam.PCollection, settings: Settings, streaming: bool, snapshots: beam.PCollection | None
) -> list[beam.PCollection]:
    """All up to the fragments, and the hashtag branch. The first output is what is HANDED_ON.

    A local run overlaps the halves of two slices.
    """
    more, parts = split_off("More", parts, MORE)
    posts, unread = split_off("Read", parts, "posts", "clock")
    posts, unaccepted = split_off(
        "Accepted", posts | AcceptPosts(streaming=streaming, snapshots=snapshots), "posts"
    )
    outputs = [unread, unaccepted]
    if settings.topic:
        from groundswell.transforms.topic import KeepTopic  # brings SciPy, which is slow to import

        gated = posts | KeepTopic(settings.topic, streaming=streaming, snapshots=snapshots)
        posts, off_topic = split_off("On topic", gated, "posts")
        outputs.append(off_topic)
    posts |= Tokenise()
    outputs.append(
        (posts, more)
        | FindHashtagEvents(
            settings.day_zone, settings.hashtag_model, streaming=streaming, snapshots=snapshots
        )
    )
    threshold = settings.threshold or read_model(settings.model_bytes()).threshold
    cluster = ClusterPosts(
        shards=settings.shards, threshold=threshold, streaming=streaming, snapshots=snapshots
    )
    return [*split_off("Handed on", posts | cluster, *HANDED_ON), *outputs]


def second_half(
    handed_on: beam.PCollection, settings: Settings, streaming: bool, snapshots: beam.PCollection | None
) -> list[beam.PCollection]:
    """From fragments to ranked events."""
    merged = handed_on | MergeFragments(min_size=settings.min_size, streaming=streaming, snapshots=snapshots)
    described, stored = split_off("Described", merged, "described")
    ranked = described | RankEvents(model=settings.model_bytes(), top=settings.top, streaming=streaming)
    return [stored, ranked]
