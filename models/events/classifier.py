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
from groundswell.models.hashing import number, slot_among
from groundswell.models.kernels import borrowing, kernel
from groundswell.models.stage import matrix

KIND, VERSION = "event model", 1
VERDICT_COLUMNS = ("wording", "probability", "is_event", "looks_like", "why", "model")
AUTHOR_FEATURES = ("author_variety", "top_author_share")
TIME_FEATURES = ("age_hours", "active_hours", "growth_share", "deviation", "exponential_fit")
COLD_HOURS = 2  # until then every cluster is new, and would pass for a burst
SHOWN_REASONS = 3
_BLOCK = 256  # candidates whose effects fit in the processor's cache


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
        return self._apply(candidates)[1]

    def score(self, candidates: pa.Table) -> pa.Table:
        """Adds VERDICT_COLUMNS. `wording` and `why` are against the strongest rival."""
        wordings, log_odds, reasons = self._apply(candidates)
        probabilities, rival = probability(log_odds), log_odds.argmin(axis=0)
        is_event = probabilities >= self.cutoff
        phrases = pa.array(
            [
                f"{side}: {phrase}"
                for feature in self.features.tolist()
                for phrase in REASONS[reason_for(feature)]
                for side in ("against", "for")
            ]
        )
        columns = (
            wordings[rival, np.arange(len(candidates))],
            probabilities,
            is_event,
            pa.array([*self.rivals.tolist(), "event"]).take(np.where(is_event, len(self.rivals), rival)),
            pc.binary_join_element_wise(*map(phrases.take, reasons), "; "),
            pa.repeat(self.version, len(candidates)),
        )
        for name, column in zip(VERDICT_COLUMNS, columns, strict=True):
            candidates = candidates.append_column(name, pa.array(column))
        return candidates

    def _arrays(self) -> Arrays:
        return {field.name: np.asarray(getattr(self, field.name)) for field in dataclasses.fields(self)}

    def _apply(self, candidates: pa.Table) -> tuple[Array, Array, Array]:
        """Wordings and log odds by rival and candidate, and the reasons that `_weigh` gives."""
        names = self.features.tolist()
        values = np.zeros((len(names), len(candidates)))
        for at, name in enumerate(names[1:], 1):
            values[at] = np.where(is_known(name, candidates), candidates[name].to_numpy(), np.nan)
        reasons = list(map(reason_for, names))
        leaders = np.array(list(map(reasons.index, reasons)))
        wordings = _wordings(*term_vectors(candidates), self.terms, self.lexicon)
        return wordings, *_weigh(
            wordings, values, leaders, self.knots, self.effects, self.typical, self.biases
        )


@kernel
def _wordings(ids: Array, vectors: Array, terms: Array, lexicon: Array) -> Array:
    found, table = np.zeros((len(lexicon), len(ids))), number(terms)[2]
    for row in range(len(ids)):
        for rank in range(ids.shape[1]):
            place = table[slot_among(table, terms, ids[row, rank])]
            for rival in range(len(lexicon) if place >= 0 else 0):
                found[rival, row] += lexicon[rival, place] * vectors[row, rank]
    return found


@kernel
def _weigh(
    wordings: Array,
    values: Array,
    leaders: Array,
    knots: Array,
    heights: Array,
    typical: Array,
    biases: Array,
) -> tuple[Array, Array]:
    """The log odds, and what most moved those against the strongest rival.

    Args:
        values: By feature and candidate, NaN if unknown. The wordings take the place of the first.
        leaders: For each feature, the first that shares its reason.

    Returns:
        Each reason as 4 times its leader, plus 2 if that is high, plus 1 if the reason speaks for an event.
    """
    rivals, count = wordings.shape
    log_odds, reasons = np.empty((rivals, count)), np.empty((SHOWN_REASONS, count), np.int64)
    moves, effects = np.empty((rivals, len(values), _BLOCK)), np.empty(_BLOCK)
    for start in range(0, count, _BLOCK):
        size = min(_BLOCK, count - start)
        moves.fill(0)
        for rival in range(rivals):
            odds = log_odds[rival, start : start + size]
            odds.fill(biases[rival])
            for feature, leader in enumerate(leaders):
                given = (values[feature] if feature else wordings[rival])[start : start + size]
                _interpolate(given, knots[rival, feature], heights[rival, feature], effects)
                for row in range(size):
                    odds[row] += effects[row]
                    moves[rival, leader, row] += effects[row]
        for row in range(start, start + size):
            rival = 0
            for other in range(rivals):
                rival = other if log_odds[other, row] < log_odds[rival, row] else rival
            for rank in range(SHOWN_REASONS):
                best, most = 0, -1.0
                for feature, leader in enumerate(leaders):
                    if leader == feature and abs(moves[rival, feature, row - start]) > most:
                        best, most = feature, abs(moves[rival, feature, row - start])
                is_high = (values[best, row] if best else wordings[rival, row]) > typical[rival, best]
                reasons[rank, row] = 4 * best + 2 * is_high + (moves[rival, best, row - start] > 0)
                moves[rival, best, row - start] = np.nan  # which is never the most
    return log_odds, reasons


@borrowing
def _interpolate(values: Array, knots: Array, heights: Array, found: Array) -> None:
    """`np.interp` as a sum of ramps, which needs no search and so is several times as fast. NaN gives 0."""
    for row in range(len(values)):
        found[row] = heights[0]
    for at in range(len(knots) - 1):
        if knots[at + 1] > knots[at]:
            low, high = knots[at], knots[at + 1]
            slope = (heights[at + 1] - heights[at]) / (high - low)
            for row in range(len(values)):
                found[row] += (min(max(values[row], low), high) - low) * slope
    for row in range(len(values)):
        found[row] = 0.0 if np.isnan(values[row]) else found[row]


def probability(log_odds: Array) -> Array:
    """Of an event. Rounded, as the last bits of a vectorised exp can depend on a row's place in its batch."""
    return np.asarray(1 / (1 + np.exp(-log_odds).sum(axis=0))).round(6)


def read_model(data: bytes | None = None) -> EventModel:
    """The model in these bytes, or the shipped one."""
    if data is None:
        data = (files("groundswell.models") / "shipped" / "events.npz").read_bytes()
    arrays = unpack(data, KIND, VERSION)
    return EventModel(threshold=float(arrays.pop("threshold")), cutoff=float(arrays.pop("cutoff")), **arrays)
