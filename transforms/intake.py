"""From posts in any order to whole, clean, tokenised hours."""

from dataclasses import replace

import apache_beam as beam

from groundswell.formats.carried import OPEN_POSTS
from groundswell.models.intake import Intake, prepare
from groundswell.models.text import tokenise
from groundswell.transforms.hourly import INTAKE_DELAY, Keyed, RunStage
from groundswell.transforms.parts import Part

_ONE_KEY = ""  # one order of posts, and one line between on time and late


class AcceptPosts(beam.PTransform):
    """Takes "posts". Emits them in order, each once and with a language, and also "late" and "counts".

    A bounded run leaves its last hour open, unless a "clock" part gives the last `hour` to close.
    """

    def __init__(self, *, streaming: bool = False, snapshots: beam.PCollection | None = None) -> None:
        super().__init__()
        self._streaming = streaming
        self._snapshots = snapshots

    def expand(self, posts: beam.PCollection) -> beam.PCollection:
        keyed = posts | "Prepare" >> beam.Map(_prepare)
        if self._snapshots is not None:
            reopened = (
                self._snapshots
                | "Open posts" >> beam.Filter(lambda part: part.name == OPEN_POSTS)
                | "Reopen"
                >> beam.Map(lambda part: (_ONE_KEY, replace(part, name="posts"))).with_output_types(Keyed)
            )
            keyed = (keyed, reopened) | beam.Flatten()
        return keyed | RunStage(
            "intake",
            lambda _: Intake(),
            INTAKE_DELAY,
            streaming=self._streaming,
            snapshots=self._snapshots,
            leads=True,
        )


class Tokenise(beam.PTransform):
    """Adds the terms, hashtags, marks and traits of `groundswell.models.text.tokenise` to "posts"."""

    def expand(self, posts: beam.PCollection) -> beam.PCollection:
        return posts | beam.Map(_tokenise)


def _prepare(part: Part) -> Keyed:
    return _ONE_KEY, part if part.name == "clock" else Part("posts", prepare(part.table))


def _tokenise(part: Part) -> Part:
    return replace(part, table=tokenise(part.table))
