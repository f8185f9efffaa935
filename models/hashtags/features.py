"""From daily histograms to features that do not depend on when, or for how long, posts were collected.

A histogram is divided by the stream's volume and scaled to sum to one. Each feature is then an excess
over a steady tag, one that has the same share of every day: 0 for that tag, 1 for the purest case. Gaps
and growth shape the steady tag too, so they cancel.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.kernels import kernel

BAND_EDGES = (0, 1 / 28, 1 / 14, 1 / 8, 1 / 4, 1 / 2)  # cycles a day
# Days below this share of the peak are background. It is left out of the spectrum, where a trickle over
# years would outweigh any burst and make the verdict depend on the history's length.
LOUD = 0.1
WINDOWS = (1, 3, 7, 14, 28)  # days


@dataclass(frozen=True)
class Period:
    """A period, and what it takes to tell it from chance.

    Attributes:
        slack: How far a recurrence typically strays, in days. Think of Easter, or "the first Friday".
        least_apart: The share of pairs of posts that must lie in different cycles. Two bursts reach a half
            at most, and too often share a weekday or a day of the month by chance.
        least_echo: The pairs that must lie one cycle apart, for each pair within a cycle. A tag that never
            skips a cycle reaches 2. Any few bursts may seem monthly, so that period must not skip many.
    """

    name: str
    days: float
    slack: float
    least_apart: float
    least_echo: float


WEEKLY = Period("weekly", 7, slack=0.25, least_apart=0.5, least_echo=-1)
MONTHLY = Period("monthly", 30.437, slack=4, least_apart=0.5, least_echo=0.6)
YEARLY = Period("yearly", 365.242, slack=14, least_apart=0, least_echo=0)
PERIODS = (WEEKLY, MONTHLY, YEARLY)
FEATURES = (
    *(f"band_{band}" for band in range(1, len(BAND_EDGES))),
    *(f"weekly_harmonic_{harmonic}" for harmonic in (1, 2, 3)),
    *(f"{period.name}_{what}" for what in ("recurrence", "regularity") for period in PERIODS),
    "recurrence",
    "regularity",
    *(f"best_{days}_days" for days in WINDOWS),
    "loud_share",
    "prominence",
    "log_posts",
    "log_loud_days",
)
RECURRENCES = [FEATURES.index(f"{period.name}_recurrence") for period in PERIODS]


class Featuriser:
    """Computes FEATURES for the histograms of one stream, given that stream's posts on each day."""

    def __init__(self, volume: Array) -> None:
        self._volume = volume
        # Added to each day's volume, so that the share of a nearly empty day counts for little.
        self._prior = np.median(volume[volume > 0])
        self._weights = _frequency_weights(_lag_kernels(len(volume)))
        steady = volume / (volume + self._prior)
        steady = steady[None] / steady.sum()
        self._steady = _power(steady) @ self._weights
        self._steady_windows = _concentration(steady)[0]

    def normalise(self, counts: Array) -> Array:
        """Each day's share of the stream, scaled so that a row sums to one."""
        usual = counts.sum(1, keepdims=True) / self._volume.sum() * self._volume
        # A burst swells the volume that it is measured against, so its surplus is taken out.
        exposure = self._volume - np.maximum(counts - usual, 0)
        shares = counts / (exposure + self._prior)
        return np.asarray(shares / shares.sum(1, keepdims=True))

    def __call__(self, counts: Array) -> Array:
        return self.from_shares(counts, self.normalise(counts))

    def from_shares(self, counts: Array, shares: Array) -> Array:
        loud = shares * (shares >= LOUD * shares.max(1, keepdims=True))
        loud_share = loud.sum(1, keepdims=True)
        loud /= loud_share
        sums = _power(loud) @ self._weights
        cuts = np.array([-3, -2, -1]) * len(PERIODS)
        power, in_phase, next_cycle, apart = np.split(sums, cuts, axis=1)
        steady_power, steady_in_phase, _, steady_apart = np.split(self._steady, cuts, axis=1)

        # Every post agrees with itself, which lifts the whole spectrum of a rare tag.
        noise_floor = (loud**2 / np.maximum(counts, 1)).sum(1, keepdims=True)
        power = _excess(_excess(power, noise_floor), steady_power)

        by_chance = steady_in_phase / np.maximum(steady_apart, 1e-6)
        regularity = _excess(in_phase / np.maximum(apart, 1e-6), by_chance)
        regularity *= _ramp(apart - [period.least_apart for period in PERIODS])
        regularity *= _ramp(next_cycle / (1 - apart) - [period.least_echo for period in PERIODS])
        recurrence = regularity * apart

        windows, prominence = _concentration(shares)
        features = [
            power,
            recurrence,
            regularity,
            recurrence[:, :2].max(1),  # monthly tags are rare, so they borrow what weekly ones teach
            regularity[:, :2].max(1),
            _excess(windows, self._steady_windows),
            loud_share,
            prominence,
            np.log(counts.sum(1)),
            np.log(np.count_nonzero(loud, axis=1)),
        ]
        return np.column_stack(features).round(5)  # so that rounding errors cannot tip a verdict


def _padded(days: int) -> int:
    """A length for the FFT at which lags do not wrap around."""
    return 2 * 64 * -(-days // 64)


def _power(shares: Array) -> Array:
    waves = np.fft.rfft(shares, _padded(shares.shape[1]))
    return np.asarray(waves.real**2 + waves.imag**2)


def _frequency_weights(kernels: Array) -> Array:
    """Turns weights on the share of pairs of posts at each lag into weights on `_power`, by Parseval."""
    size = _padded(len(kernels))
    weights = (2 * np.fft.rfft(kernels, size, axis=0).real - kernels[0]) / size
    weights[1:-1] *= 2
    return np.asarray(weights)


def _lag_kernels(days: int) -> Array:
    """Weights over lags, one column a sum.

    Cosines give the power at any frequency and sincs its mean over any band, both exactly: no FFT grid
    is involved, so a weekly peak cannot fall between two bins.
    """
    lags = np.arange(days)
    bands = [
        (high * np.sinc(2 * high * lags) - low * np.sinc(2 * low * lags)) / (high - low)
        for low, high in pairwise(BAND_EDGES)
    ]
    harmonics = [np.cos(2 * np.pi * harmonic / 7 * lags) for harmonic in (1, 2, 3)]
    in_phase, next_cycle, apart = [], [], []
    for period in PERIODS:
        cycles = np.round(lags / period.days)
        apart.append(cycles > 0)
        in_phase.append((cycles > 0) * np.exp(-0.5 * ((lags - cycles * period.days) / period.slack) ** 2))
        next_cycle.append((cycles == 1) * in_phase[-1])
    return np.column_stack([*bands, *harmonics, *in_phase, *next_cycle, *apart])


@kernel
def _concentration(shares: Array) -> tuple[Array, Array]:
    """The most that any run of days holds, for each length in WINDOWS, and the prominence.

    That is how far the best week towers over any week outside its own month.
    """
    tags, days = shares.shape
    windows, prominence, running = np.zeros((tags, len(WINDOWS))), np.empty(tags), np.zeros(days + 1)
    for tag in range(tags):
        for day in range(days):
            running[day + 1] = running[day] + shares[tag, day]
        centre, reach = shares[tag].argmax() + 3, min(17, days // 4)
        best = best_outside = 0.0
        for day in range(days + 6):
            week = running[min(day + 1, days)] - running[max(day - 6, 0)]
            best, best_outside = max(best, week), max(best_outside, week * (abs(day - centre) > reach))
        prominence[tag] = 1 - best_outside / best
        for last in np.flatnonzero(shares[tag]):  # a best run can be moved to end on a day with posts
            for at, length in enumerate(WINDOWS):
                held = running[last + 1] - running[max(last + 1 - min(length, days // 2), 0)]
                windows[tag, at] = max(windows[tag, at], held)
    return windows, prominence


def _ramp(margin: Array) -> Array:
    """0 where a requirement is missed, rising to 1 where it is clearly met."""
    return np.clip(margin / 0.1, 0, 1)


def _excess(value: Array, expected: Array) -> Array:
    """How far a value lies from what is expected towards 1. Where little room is left, it says little."""
    return np.asarray((value - expected) / np.maximum(1 - expected, 0.1))


def spectrum(counts: Array, volume: Array) -> tuple[Array, Array]:
    """Frequencies in cycles a day and the FFT magnitudes there of a histogram, or a matrix of them.

    Each is normalised, and padded to whole weeks, which puts the weekly harmonics on the grid.
    """
    days = 7 * -(-len(volume) // 7)
    shares = Featuriser(volume).normalise(np.atleast_2d(counts)).reshape(counts.shape)
    return np.fft.rfftfreq(days), np.abs(np.fft.rfft(shares, days))
