"""The stage that keeps a stream's posts about one topic: selection, filters, classifiers and feedback."""

import itertools
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array, Arrays
from groundswell.formats.schema import HOUR_MICROS, TIME, counted
from groundswell.models.stage import Outputs, Tables, runs
from groundswell.models.text import hash_strings
from groundswell.models.topics.feedback import Change, Feedback, find
from groundswell.models.topics.topic import KEPT, REASONS, Topic

SEED_CHANGES = pa.schema(
    [
        ("from_hour", TIME),
        ("term", pa.string()),
        ("change", pa.string()),
        ("voices", pa.float64()),
        ("share", pa.float64()),
    ]
)
IMAGES = pa.schema([("in_hour", TIME), ("status", pa.string()), ("count", pa.int64())])
BATCH_POSTS = 100_000


class TopicGate:
    """Takes "posts", and yields the relevant "posts", "counts" of the rest, "seed_changes" and "images"."""

    def __init__(self, topic: Topic) -> None:
        self._topic = topic
        self._feedback = Feedback()

    def advance(self, tables: Tables) -> Outputs:
        posts = tables["posts"]
        order = pc.sort_indices(posts, [(name, "ascending") for name in ("hour", "id", "created_at")])
        bounds = runs(posts["hour"].take(order).to_numpy())
        cuts = np.unique(bounds[bounds.searchsorted([*range(0, len(posts), BATCH_POSTS), len(posts)])])
        for start, stop in itertools.pairwise(cuts):
            yield from self._sift(posts.take(order[start:stop]))

    def save(self) -> Arrays:
        return self._feedback.save()

    def load(self, arrays: Arrays) -> None:
        self._feedback.load(arrays)

    def _sift(self, posts: pa.Table) -> Outputs:
        batch = _Batch(self._topic, posts)
        hours = posts["hour"].to_numpy()
        changes = []
        images = []
        for start, stop in itertools.pairwise(runs(hours).tolist()):
            hour = int(hours[start])
            statuses = batch.judge(start, stop, self._feedback.learned)
            images += [(hour * HOUR_MICROS, *count) for count in sorted(Counter(statuses).items())]
            if self._topic.settings.feedback:
                made = batch.teach(self._feedback, hour, start, stop)
                changes += [((hour + 1) * HOUR_MICROS, *change) for change in made]

        yield "posts", posts.filter(batch.reasons == KEPT)
        for reason, count in enumerate(np.bincount(batch.reasons).tolist()):
            if count and reason != KEPT:
                yield "counts", counted("filtered", count, REASONS[reason])
        for name, rows, schema in (("seed_changes", changes, SEED_CHANGES), ("images", images, IMAGES)):
            if rows:
                yield name, pa.table(list(zip(*rows, strict=True)), schema=schema)


class _Batch:
    """Posts in order of hour. Their texts are read at once; what depends on the seeds waits for its hour."""

    def __init__(self, topic: Topic, posts: pa.Table) -> None:
        self._topic = topic
        self._posts = posts
        self._reading = reading = topic.read(posts)
        self._has_image = topic.has_image(posts)
        matrix = reading.terms.matrix
        self._hashes = hash_strings(reading.terms.stems)
        # One entry for each term of each post.
        self._offsets = matrix.indptr
        self._owners = np.repeat(np.arange(len(posts)), np.diff(matrix.indptr))
        self._terms = self._hashes[matrix.indices]
        self._is_new = ~np.asarray(pc.is_in(reading.terms.stems, topic.seed_stems), bool)[matrix.indices]
        self._texts = hash_strings(posts["text"])
        self._authors = hash_strings(pc.coalesce(posts["author"], posts["id"]))
        self.reasons = topic.reasons(reading.is_seeded, reading.barred, reading.probabilities)

    def judge(self, start: int, stop: int, learned: Array) -> list[str]:
        """Settles one hour's `reasons`, and returns the status of each image that it looked at."""
        hour, reading = slice(start, stop), self._reading
        if not len(learned) and not self._has_image[hour].any():
            return []
        entries = slice(self._offsets[start], self._offsets[stop])
        is_selected = reading.is_seeded[hour].copy()
        is_selected[self._owners[entries][find(learned, self._terms[entries])[1]] - start] = True
        probabilities = reading.probabilities[hour].copy()
        statuses = np.array([], str)
        rows = np.flatnonzero(is_selected & (reading.barred[hour] == KEPT) & self._has_image[hour])
        if len(rows):
            probabilities[rows], statuses = self._topic.with_images(self._posts, reading, rows + start)
        self.reasons[hour] = self._topic.reasons(is_selected, reading.barred[hour], probabilities)
        return list(statuses.tolist())

    def teach(self, feedback: Feedback, hour: int, start: int, stop: int) -> list[Change]:
        """A voice is a relevant post that the topic's own seeds selected: one a wording, one an author."""
        voices = start + np.flatnonzero(
            (self.reasons[start:stop] == KEPT) & self._reading.is_seeded[start:stop]
        )
        if len(voices) > 1:
            for identity in (self._texts, self._authors):
                voices = np.sort(voices[np.unique(identity[voices], return_index=True)[1]])
        entries = slice(self._offsets[start], self._offsets[stop])
        used = self._terms[entries]
        vouched = used[find(voices, self._owners[entries])[1] & self._is_new[entries]]

        def spell(terms: Array) -> list[str]:
            columns = np.array([np.argmax(self._hashes == term) for term in terms])
            return self._reading.terms.spell(columns, start, stop)

        return feedback.close_hour(hour, used, vouched, (len(voices), stop - start), spell)
