"""The event classifier as it is stored and applied: a calibrated SVM that adds up one curve per feature.

A linear SVM over piecewise-linear bases can bend each feature's effect, scores in microseconds, and says
exactly what moved each score.
"""

import dataclasses
import hashlib
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array, pack, unpack
from groundswell.models.events.reasons import REASONS, reason_for
from groundswell.models.stage import matrix

KIND, VERSION = "event model", 1
AUTHOR_FEATURES = ("author_variety", "top_author_share")
SHOWN_REASONS = 3


@dataclass(frozen=True)
class Lexicon:
    """How much each term speaks for an event. Terms are sorted hashes."""

    terms: Array
    weights: Array

    def wording(self, candidates: pa.Table) -> Array:
        ids, vectors = term_vectors(candidates)
        places = np.minimum(np.searchsorted(self.terms, ids), len(self.terms) - 1)
        return np.asarray(
            (np.where(self.terms[places] == ids, self.weights[places], 0) * vectors).sum(axis=1)
        )


def term_vectors(candidates: pa.Table) -> tuple[Array, Array]:
    """Each candidate's top terms, and their weights as a unit vector."""
    weights = np.sqrt(matrix(candidates["term_weights"]).astype(float))
    norms = np.sqrt((weights**2).sum(axis=1, keepdims=True))
    return matrix(candidates["term_ids"]), weights / np.maximum(norms, 1e-9)


def is_known(feature: str, candidates: pa.Table) -> Array:
    """Features of authors say nothing where the posts have none."""
    return np.asarray((candidates["authors"].to_numpy() > 0) | (feature not in AUTHOR_FEATURES))


@dataclass(frozen=True)
class EventModel:
    """Feature i adds `interp(value, knots[i], effects[i])` to the log odds, which start at `bias`.

    Attributes:
        typical: Each feature's mean in training, which divides low from high in an explanation.
        threshold: The clustering threshold that goes with this model.
    """

    features: Array
    knots: Array
    effects: Array
    typical: Array
    bias: float
    terms: Array
    term_weights: Array
    threshold: float

    def to_bytes(self) -> bytes:
        arrays = {field.name: np.asarray(getattr(self, field.name)) for field in dataclasses.fields(self)}
        return pack(arrays, KIND, VERSION, compress=True)

    @cached_property
    def version(self) -> str:
        """A digest of the parameters."""
        arrays = (np.asarray(getattr(self, field.name)) for field in dataclasses.fields(self))
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:12]

    def probabilities(self, candidates: pa.Table) -> Array:
        return self._probabilities(self._explain(candidates)[1])

    def score(self, candidates: pa.Table) -> pa.Table:
        """Adds `wording`, `probability`, `is_event`, `why` and `model`."""
        values, effects = self._explain(candidates)
        probabilities = self._probabilities(effects)
        columns = {
            "wording": values["wording"],
            "probability": probabilities,
            "is_event": probabilities >= 0.5,
            "why": self._why(values, effects),
            "model": pa.repeat(self.version, len(candidates)),
        }
        for name, column in columns.items():
            candidates = candidates.append_column(name, pa.array(column))
        return candidates

    def _explain(self, candidates: pa.Table) -> tuple[dict[str, Array], dict[str, Array]]:
        """Each feature's values, and each reason's effect on the log odds."""
        values = {"wording": Lexicon(self.terms, self.term_weights).wording(candidates)}
        effects: dict[str, Array] = {}
        for name, knots, heights in zip(self.features.tolist(), self.knots, self.effects, strict=True):
            if name not in values:
                values[name] = candidates[name].to_numpy()
            effect = np.interp(values[name], knots, heights) * is_known(name, candidates)
            effects[reason_for(name)] = effects.get(reason_for(name), 0) + effect
        return values, effects

    def _probabilities(self, effects: dict[str, Array]) -> Array:
        # Rounded, because the last bits of a vectorised exp can depend on a row's place in its batch.
        return np.asarray(1 / (1 + np.exp(-self.bias - sum(effects.values())))).round(6)

    def _why(self, values: dict[str, Array], effects: dict[str, Array]) -> pa.Array:
        """The strongest reasons, each marked as for or against."""
        phrases = [
            f"{side}: {phrase}" for name in effects for phrase in REASONS[name] for side in ("against", "for")
        ]
        features = self.features.tolist()
        leads = [next(feature for feature in features if reason_for(feature) == name) for name in effects]
        is_high = np.stack([values[lead] > self.typical[features.index(lead)] for lead in leads], axis=1)
        moves = np.stack(list(effects.values()), axis=1)
        codes = 4 * np.arange(len(effects)) + 2 * is_high + (moves > 0)
        strongest = np.argsort(-np.abs(moves), axis=1, kind="stable")[:, :SHOWN_REASONS]
        chosen = np.take_along_axis(codes, strongest, axis=1)
        return pc.binary_join_element_wise(
            *(pa.array(phrases).take(column) for column in chosen.T.copy()), "; "
        )


def read_model(data: bytes | None = None) -> EventModel:
    """The model in these bytes, or the shipped one."""
    if data is None:
        data = (files("groundswell.models") / "shipped" / "events.npz").read_bytes()
    arrays = unpack(data, KIND, VERSION)
    return EventModel(**{name: array if array.ndim else float(array) for name, array in arrays.items()})  # type: ignore[arg-type]
