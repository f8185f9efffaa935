"""The chain of two boosted ensembles, run from stored arrays."""

from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path

import numpy as np

from groundswell.formats.arrays import Array, pack, unpack

KIND, VERSION = "hashtag model", 1
KINDS = ("none", "spike", "periodic")
NONE, SPIKE, PERIODIC = range(3)


@dataclass(frozen=True)
class Ensemble:
    """Trees of depth two, whose votes add up to the log-odds of "yes".

    Attributes:
        features: For each tree, the feature that its root, left child and right child test.
        thresholds: The same shape. A value above the threshold goes right.
        votes: For each tree, its four leaves from left to right.
    """

    features: Array
    thresholds: Array
    votes: Array

    def log_odds(self, features: Array) -> Array:
        columns = np.ascontiguousarray(features.T, np.float32)
        root, left, right = columns[self.features.T] > self.thresholds.T[:, :, None]
        leaf = np.where(root, right + np.uint8(2), left)
        return np.asarray(np.take_along_axis(self.votes, leaf, axis=1).sum(0))

    def probability(self, features: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(-self.log_odds(features))))


@dataclass(frozen=True)
class HashtagModel:
    """Asks whether a tag is periodic and, if it is not, whether it is a spike."""

    periodic: Ensemble
    spike: Ensemble

    def classify(self, features: Array) -> tuple[Array, Array]:
        """Each tag's index into KINDS, and the probability that it is an event of either kind."""
        return chain(self.periodic.probability(features), self.spike.probability(features))

    def to_bytes(self) -> bytes:
        arrays = {
            f"{link.name}_{name}": array
            for link in fields(self)
            for name, array in vars(getattr(self, link.name)).items()
        }
        return pack(arrays, KIND, VERSION, compress=True)

    @classmethod
    def from_bytes(cls, data: bytes) -> "HashtagModel":
        arrays = unpack(data, KIND, VERSION)
        return cls(
            *(
                Ensemble(*(arrays[f"{link.name}_{part.name}"] for part in fields(Ensemble)))
                for link in fields(cls)
            )
        )


def chain(periodic: Array, spike_otherwise: Array) -> tuple[Array, Array]:
    spike = (1 - periodic) * spike_otherwise
    probability = (periodic + spike).round(6)
    return np.select([probability < 0.5, periodic > spike], [NONE, PERIODIC], SPIKE), probability


def load_model(path: str | Path | None = None) -> HashtagModel:
    """A model that `groundswell train --hashtags` wrote, or the shipped one."""
    source = Path(path) if path else files("groundswell.models") / "shipped" / "hashtags.npz"
    return HashtagModel.from_bytes(source.read_bytes())
