"""What a user can set. Importing this does not import Beam."""

import os
from dataclasses import dataclass
from pathlib import Path

from groundswell.formats.errors import GroundswellError

MAX_SHARDS = 1024
CHANGEABLE = ("top", "model", "hashtag_model")  # these leave no mark on the state, so a result may mix them


@dataclass(frozen=True)
class Settings:
    """The settings of a run.

    Attributes:
        shards: Buckets into which each language is split for clustering.
        top: Events listed for each language and hour.
        min_size: Posts that a cluster needs to be scored. By default this follows the stream's volume.
        threshold: The similarity at which a post joins a cluster. By default, the model's.
        model: The path of an event model from `groundswell train`.
        hashtag_model: The path of a model from `groundswell train --hashtags`.
        day_zone: The zone whose midnights divide the days of hashtag histograms.
        topic: The name or folder of a topic. Other posts are filtered out.
    """

    shards: int = 1
    top: int = 20
    min_size: int | None = None
    threshold: float | None = None
    model: str | None = None
    hashtag_model: str | None = None
    day_zone: str = "UTC"
    topic: str | None = None

    def __post_init__(self) -> None:
        for name in ("model", "hashtag_model", "topic"):  # paths are welcome, and are stored as text
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, os.fspath(path))
        if not 1 <= self.shards <= MAX_SHARDS:
            raise GroundswellError(f"shards must be between 1 and {MAX_SHARDS}, not {self.shards}")
        for name, value in (("top", self.top), ("min_size", self.min_size)):
            if value is not None and value < 1:
                raise GroundswellError(f"{name} must be at least 1, not {value}")
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise GroundswellError(f"threshold must lie between 0 and 1, not {self.threshold}")

    def model_bytes(self) -> bytes | None:
        """The event model's file, or None for the shipped model."""
        return Path(self.model).read_bytes() if self.model else None
