"""The event classifier as it is stored and applied.

An event must beat two rivals, platform activity and other non-events, which differ from it in opposite
ways: a bot's posts are too alike, chatter's not alike enough. So there is one calibrated SVM against each.
Each is linear over piecewise-linear curves of the features. It can bend a feature's effect, scores in
microseconds, and says exactly what moved each score.
"""

import dataclasses
import hashlib
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array, Arrays, pack, unpack
from groundswell.models.events.reasons import REASONS, reason_for
from groundswell.models.kernels import kernel
from groundswell.models.stage import matrix

KIND, VERSION = "event model", 1
VERDICT_COLUMNS = ("wording", "probability", "is_event", "looks_like", "why", "model")
AUTHOR_FEATURES = ("author_variety", "top_author_share")
TIME_FEATURES = ("age_hours", "active_hours", "growth_share", "deviation", "exponential_fit")
COLD_HOURS = 2  # until then every cluster is new, and would pass for a burst
SHOWN_REASONS = 3


def term_vectors(candidates: pa.Table) -> tuple[Array, Array]:
    """Each candidate's top terms, and their weights as a unit vector."""
    weights = np.sqrt(matrix(candidates["term_weights"]).astype(float))
    norms = np.sqrt((weights**2).sum(axis=1, keepdims=True))
    return matrix(candidates["term_ids"]), weights / np.maximum(norms, 1e-9)


def is_known(feature: str, candidates: pa.Table) -> Array:
    """Features of authors say nothing where posts have none, nor those of time as a stream starts."""
    if feature in AUTHOR_FEATURES:
        return np.asarray(candidates["authors"].to_numpy() > 0)
    if reason_for(feature) in TIME_FEATURES:
        return np.asarray(candidates["history_hours"].to_numpy() >= COLD_HOURS)
    return np.ones(len(candidates), bool)


@dataclass(frozen=True)
class EventModel:
    """Against rival r, the log odds of an event are `biases[r]` plus, for each feature f,
    `interp(value, knots[r, f], effects[r, f])`.

    Attributes:
        features: Their names. The first is `wording`, the sum of `lexicon[r]` over a cluster's terms.
        typical: Each feature's mean in training, which divides low from high in an explanation.
        terms: The sorted hashes of the lexicon's terms.
        threshold: The clustering threshold that goes with this model.
        cutoff: The probability from which a cluster counts as an event.
    """

    rivals: Array
    features: Array
    knots: Array
    effects: Array
    typical: Array
    biases: Array
    terms: Array
    lexicon: Array
    threshold: float
    cutoff: float = 0.5

    def to_bytes(self) -> bytes:
        return pack(self._arrays(), KIND, VERSION, compress=True)

    @cached_property
    def version(self) -> str:
        """A digest of the parameters."""
        return hashlib.sha256(b"".join(array.tobytes() for array in self._arrays().values())).hexdigest()[:12]

    def log_odds(self, candidates: pa.Table) -> Array:
        """By rival and candidate."""
        return self._sum(self._effects(candidates, self._values(candidates)))

    def score(self, candidates: pa.Table) -> pa.Table:
        """Adds VERDICT_COLUMNS. `wording` and `why` are against the strongest rival."""
        values = self._values(candidates)
        effects = self._effects(candidates, values)
        log_odds, rows = self._sum(effects), np.arange(len(candidates))
        probabilities, rival = probability(log_odds), log_odds.argmin(axis=0)
        is_event = probabilities >= self.cutoff
        values, effects = values[rival, :, rows], effects[rival, :, rows]
        columns = (
            values[:, 0],
            probabilities,
            is_event,
            pa.array([*self.rivals.tolist(), "event"]).take(np.where(is_event, len(self.rivals), rival)),
            self._why(values > self.typical[rival], effects),
            pa.repeat(self.version, len(candidates)),
        )
        for name, column in zip(VERDICT_COLUMNS, columns, strict=True):
            candidates = candidates.append_column(name, pa.array(column))
        return candidates

    def _arrays(self) -> Arrays:
        return {field.name: np.asarray(getattr(self, field.name)) for field in dataclasses.fields(self)}

    def _values(self, candidates: pa.Table) -> Array:
        """By rival, feature and candidate."""
        ids, vectors = term_vectors(candidates)
        places = np.asarray(pc.index_in(ids.ravel(), pa.array(self.terms)).fill_null(-1)).reshape(ids.shape)
        values = np.empty((len(self.rivals), len(self.features), len(candidates)))
        values[:, 0] = [(weights[places] * vectors * (places >= 0)).sum(axis=1) for weights in self.lexicon]
        for at, name in enumerate(self.features[1:].tolist(), 1):
            values[:, at] = candidates[name].to_numpy()
        return values

    def _effects(self, candidates: pa.Table, values: Array) -> Array:
        effects = np.empty(values.shape)
        for at in np.ndindex(values.shape[:2]):
            effects[at] = _interpolate(values[at], self.knots[at], self.effects[at])
            effects[at] *= is_known(str(self.features[at[1]]), candidates)
        return effects

    def _sum(self, effects: Array) -> Array:
        return np.asarray(self.biases[:, None] + sum(effects.swapaxes(0, 1)))  # in one order, at any size

    def _why(self, is_high: Array, effects: Array) -> pa.Array:
        """The strongest reasons, each marked as for or against. Both arrays are by candidate and feature."""
        owners = [reason_for(feature) for feature in self.features.tolist()]
        reasons = list(dict.fromkeys(owners))
        moves = np.zeros((len(effects), len(reasons)))
        for at, reason in enumerate(owners):
            moves[:, reasons.index(reason)] += effects[:, at]
        phrases = pa.array(
            [
                f"{side}: {phrase}"
                for name in reasons
                for phrase in REASONS[name]
                for side in ("against", "for")
            ]
        )
        codes = 4 * np.arange(len(reasons)) + 2 * is_high[:, list(map(owners.index, reasons))] + (moves > 0)
        strongest = np.argsort(-np.abs(moves), axis=1, kind="stable")[:, :SHOWN_REASONS]
        chosen = np.take_along_axis(codes, strongest, axis=1).T.copy()
        return pc.binary_join_element_wise(*map(phrases.take, chosen), "; ")


@kernel
def _interpolate(values: Array, knots: Array, heights: Array) -> Array:
    """`np.interp` as a sum of ramps, which needs no search and so is several times as fast."""
    found = np.full(len(values), heights[0])
    for at in range(len(knots) - 1):
        if knots[at + 1] > knots[at]:
            low, high = knots[at], knots[at + 1]
            slope = (heights[at + 1] - heights[at]) / (high - low)
            for row in range(len(values)):
                found[row] += (min(max(values[row], low), high) - low) * slope
    return found


def probability(log_odds: Array) -> Array:
    """Of an event. Rounded, as the last bits of a vectorised exp can depend on a row's place in its batch."""
    return np.asarray(1 / (1 + np.exp(-log_odds).sum(axis=0))).round(6)


def read_model(data: bytes | None = None) -> EventModel:
    """The model in these bytes, or the shipped one."""
    if data is None:
        data = (files("groundswell.models") / "shipped" / "events.npz").read_bytes()
    arrays = unpack(data, KIND, VERSION)
    return EventModel(threshold=float(arrays.pop("threshold")), cutoff=float(arrays.pop("cutoff")), **arrays)
