"""A trained support vector machine with calibrated output, run from stored arrays."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from groundswell.formats.arrays import Array, Arrays

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Classifier:
    """Its decision value is scaled to be the log odds of relevance.

    Attributes:
        support: The support vectors. A linear machine has one: its weights.
        gamma: The RBF kernel is exp(-gamma |x - s|^2); 0 stands for the linear kernel.
        confusion: Validation posts by true class (rows: no, yes) and by the grade of their probability.
    """

    support: sparse.csr_array
    coefficients: Array
    intercept: float
    gamma: float
    confusion: Array

    def log_odds(self, rows: sparse.csr_array) -> Array:
        # No BLAS here: a row's result must not depend on the rows around it, to the last bit.
        if not self.gamma:
            return np.asarray(rows @ self.support.toarray()[0] * self.coefficients[0] + self.intercept)
        values = np.empty(rows.shape[0])
        for start in range(0, len(values), _ROWS_AT_ONCE):
            batch = slice(start, start + _ROWS_AT_ONCE)
            kernel = np.exp(-self.gamma * squared_distances(rows[batch], self.support))
            values[batch] = (kernel * self.coefficients).sum(axis=1)
        return values + self.intercept

    def probabilities(self, rows: sparse.csr_array) -> Array:
        return np.asarray(0.5 + 0.5 * np.tanh(self.log_odds(rows) / 2))

    def to_arrays(self) -> Arrays:
        return {
            "support_values": self.support.data.astype(np.float32),
            "support_columns": self.support.indices,
            "support_offsets": self.support.indptr,
            "support_shape": np.array(self.support.shape),
            "coefficients": self.coefficients,
            "intercept": np.array(self.intercept),
            "gamma": np.array(self.gamma),
            "confusion": self.confusion,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Classifier":
        parts = arrays["support_values"], arrays["support_columns"], arrays["support_offsets"]
        support = sparse.csr_array(parts, shape=tuple(arrays["support_shape"]))
        support.check_format()
        numbers = float(arrays["intercept"]), float(arrays["gamma"])
        return cls(support, arrays["coefficients"], *numbers, arrays["confusion"])


def squared_distances(rows: sparse.csr_array, others: sparse.csr_array) -> Array:
    products = (rows @ others.T).toarray()
    return np.asarray(_squared_lengths(rows)[:, None] + _squared_lengths(others) - 2 * products)


def unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to length 1."""
    values = rows.data / np.repeat(np.sqrt(_squared_lengths(rows)), np.diff(rows.indptr))
    return sparse.csr_array((values, rows.indices.astype(np.int32), rows.indptr.astype(np.int32)), rows.shape)


def _squared_lengths(rows: sparse.csr_array) -> Array:
    return np.asarray(rows.power(2) @ np.ones(rows.shape[1], rows.dtype))
