"""Clustering on shards, and the merge in each language."""

from collections.abc import Iterator
from dataclasses import replace

import apache_beam as beam

from groundswell.models.clustering.fragments import THRESHOLD, Fragments, by_shard
from groundswell.models.events.candidates import Candidates
from groundswell.models.events.describe import Describe
from groundswell.models.events.volumes import add_volumes, count_terms
from groundswell.transforms.hourly import DESCRIBE_DELAY, MERGE_DELAY, SHARD_DELAY, Keyed, RunStage
from groundswell.transforms.parts import Part, by_language, split_off
from groundswell.transforms.windows import SumInWindows

BOUNDED_WINDOW_HOURS = 96  # a longer window's volumes could outgrow Flink's largest record


class ClusterPosts(beam.PTransform):
    """Takes tokenised "posts". Emits "assigned" posts and the "summaries" of their fragments.

    Args:
        shards: Buckets for each language, clustered independently and then merged.
        threshold: The similarity at which a post joins a fragment.
    """

    def __init__(
        self,
        *,
        shards: int = 1,
        threshold: float = THRESHOLD,
        streaming: bool = False,
        snapshots: beam.PCollection | None = None,
    ) -> None:
        super().__init__()
        self._shards = shards
        self._cluster = RunStage(
            "cluster", lambda _: Fragments(threshold), SHARD_DELAY, streaming=streaming, snapshots=snapshots
        )

    def expand(self, posts: beam.PCollection) -> beam.PCollection:
        return posts | "Key by shard" >> beam.FlatMap(_by_shard, self._shards) | self._cluster


class MergeFragments(beam.PTransform):
    """Takes "assigned" and "summaries". Emits "posts" with their clusters, "merges" and "described".

    Args:
        min_size: The posts that a candidate needs. By default this follows the stream's volume.
    """

    def __init__(
        self,
        *,
        min_size: int | None = None,
        streaming: bool = False,
        snapshots: beam.PCollection | None = None,
    ) -> None:
        super().__init__()
        self._sum = SumInWindows(add_volumes, 1 if streaming else BOUNDED_WINDOW_HOURS)
        self._merge = RunStage(
            "merge",
            lambda language: Candidates(language, min_size=min_size),
            MERGE_DELAY,
            streaming=streaming,
            snapshots=snapshots,
        )
        self._describe = RunStage("describe", lambda _: Describe(), DESCRIBE_DELAY, streaming=streaming)

    def expand(self, clustered: beam.PCollection) -> beam.PCollection:
        summaries, assigned = split_off("Summaries", clustered, "summaries")
        summaries |= "Key summaries" >> beam.FlatMap(by_language)
        assigned |= "Key posts" >> beam.FlatMap(by_language)
        volumes = assigned | "Count terms" >> beam.MapTuple(_volumes) | self._sum
        merged, stored = split_off("Merged", (summaries, volumes) | self._merge, "members", "measured")
        described = (assigned, merged | "Key clusters" >> beam.FlatMap(by_language)) | self._describe
        return (described, stored) | "Outputs" >> beam.Flatten()


def _by_shard(part: Part, shards: int) -> Iterator[Keyed]:
    for language, posts in by_language(part):
        for bucket, rows in by_shard(posts.table, shards):
            yield f"{language}/{bucket}", replace(posts, table=rows)


def _volumes(language: str, posts: Part) -> Keyed:
    return language, Part("volumes", count_terms(posts.table), posts.provisional)
