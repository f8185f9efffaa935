"""Clustering on shards, and the merge in each language."""

from collections.abc import Iterator
from dataclasses import replace

import apache_beam as beam

from groundswell.models.clustering.clusters import MERGE_THRESHOLD
from groundswell.models.clustering.fragments import THRESHOLD, Fragments
from groundswell.models.events.candidates import Candidates
from groundswell.models.events.describe import Describe
from groundswell.models.text import hash_strings
from groundswell.transforms.hourly import DESCRIBE_DELAY, MERGE_DELAY, SHARD_DELAY, Keyed, RunStage
from groundswell.transforms.parts import by_language, split_off
from groundswell.transforms.volumes import CountTerms


class ClusterPosts(beam.PTransform):
    """Takes tokenised "posts". Emits "posts" with their clusters, "merges" and "described" candidates.

    Args:
        shards: Buckets for each language, clustered independently and then merged.
        threshold: The similarity at which a post joins a fragment.
        merge_threshold: The similarity at which two clusters merge.
        min_size: The posts that a candidate needs. By default this follows the stream's volume.
    """

    def __init__(
        self,
        *,
        shards: int = 1,
        threshold: float = THRESHOLD,
        merge_threshold: float = MERGE_THRESHOLD,
        min_size: int | None = None,
        streaming: bool = False,
        snapshots: beam.PCollection | None = None,
    ) -> None:
        super().__init__()
        self._shards = shards
        self._cluster = RunStage(
            "cluster",
            lambda shard: Fragments(threshold),
            SHARD_DELAY,
            streaming=streaming,
            snapshots=snapshots,
        )
        self._merge = RunStage(
            "merge",
            lambda language: Candidates(language, merge_threshold, min_size),
            MERGE_DELAY,
            streaming=streaming,
            snapshots=snapshots,
        )
        self._describe = RunStage(
            "describe", lambda language: Describe(), DESCRIBE_DELAY, streaming=streaming
        )

    def expand(self, posts: beam.PCollection) -> beam.PCollection:
        keyed = posts | "Key posts" >> beam.FlatMap(by_language)
        clustered = keyed | "Key by shard" >> beam.FlatMap(_by_shard, self._shards) | self._cluster
        summaries, rest = split_off("Summaries", clustered, "summaries")
        assigned, shard_snapshots = split_off("Assigned", rest, "posts")

        inputs = (summaries | "Key summaries" >> beam.FlatMap(by_language), keyed | CountTerms())
        merged, merges = split_off(
            "Merged", inputs | "Merge inputs" >> beam.Flatten() | self._merge, "members", "measured"
        )
        described = (
            (assigned, merged)
            | "Describe inputs" >> beam.Flatten()
            | "Key clusters" >> beam.FlatMap(by_language)
            | self._describe
        )
        return (described, merges, shard_snapshots) | "Outputs" >> beam.Flatten()


def _by_shard(element: Keyed, shards: int) -> Iterator[Keyed]:
    language, part = element
    if shards == 1:
        yield f"{language}/0", part
        return
    buckets = hash_strings(part.table["id"]) % shards
    for bucket in range(shards):
        yield f"{language}/{bucket}", replace(part, table=part.table.filter(buckets == bucket))
