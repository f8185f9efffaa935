"""The text classifier: weighted terms into a support vector machine."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from groundswell.formats.arrays import Array, pack, unpack
from groundswell.models.topics.classifier import Classifier, unit_rows
from groundswell.models.topics.terms import Lexicon, Terms

KIND, VERSION = "topic text model", 1


@dataclass(frozen=True)
class TermWeights:
    """The terms that a model knows, each with its weight in a post's vector."""

    stems: pa.Array
    weights: Array

    def vectors(self, terms: Terms) -> sparse.csr_array:
        columns = pc.index_in(terms.stems, self.stems).fill_null(-1).to_numpy()
        known = np.flatnonzero(columns >= 0)
        entries = self.weights[columns[known]], (known, columns[known])
        rows = terms.matrix @ sparse.csr_array(entries, (len(terms.stems), len(self.stems)))
        return unit_rows(rows.sorted_indices())


@dataclass(frozen=True)
class TextModel:
    lexicon: Lexicon
    term_weights: TermWeights
    classifier: Classifier

    def probabilities(self, terms: Terms) -> Array:
        return self.classifier.probabilities(self.term_weights.vectors(terms))

    def to_bytes(self) -> bytes:
        arrays = {
            "language": np.array(self.lexicon.language),
            "lexicon": _joined(sorted(self.lexicon.known)),
            "stems": _joined(self.term_weights.stems.to_pylist()),
            "weights": self.term_weights.weights,
        }
        return pack(arrays | self.classifier.to_arrays(), KIND, VERSION, compress=True)

    @classmethod
    def from_bytes(cls, data: bytes) -> "TextModel":
        arrays = unpack(data, KIND, VERSION)
        return cls(
            Lexicon(str(arrays["language"]), _split(arrays["lexicon"])),
            TermWeights(pa.array(_split(arrays["stems"]), pa.string()), arrays["weights"]),
            Classifier.from_arrays(arrays),
        )


def _joined(words: list[str]) -> Array:
    """NumPy would pad every string to the longest."""
    return np.frombuffer("\n".join(words).encode(), np.uint8)


def _split(joined: Array) -> list[str]:
    return joined.tobytes().decode().splitlines()
