"""Synthetic copies of labelled histograms, for the cases that real labels are short of."""

from collections.abc import Iterator

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.hashtags.classifier import PERIODIC, SPIKE
from groundswell.models.hashtags.features import MONTHLY, WEEKLY, Period
from groundswell.models.hashtags.histograms import MAX_DAYS

Example = tuple[Array, Array, int]  # a histogram, its stream's volume and its kind

NOISY_COPIES = 3
NOISE_VARIANCE = 0.03  # of a histogram whose peak is 1
YEARLY_SHARE = 0.5  # of the spikes of one-year histories, which are repeated in a second year
TRICKLE = 0.015  # the most that an added background brings in a day, as a share of the peak


def copies(counts: Array, volume: Array, kind: int, random: np.random.Generator) -> Iterator[Example]:
    """Histograms made from a labelled one, each shifted by up to a week."""
    for days, its_volume, its_kind in _variants(counts, volume, kind, random):
        shift = random.integers(7)
        yield np.roll(days, shift), np.roll(np.maximum(its_volume, days), shift), its_kind


def _variants(counts: Array, volume: Array, kind: int, random: np.random.Generator) -> Iterator[Example]:
    if counts.max() >= 10:
        yield with_background(counts, volume, TRICKLE * counts.max(), random), volume, kind
    if kind == SPIKE and len(counts) == 365 and counts.sum() >= 20 and random.random() < YEARLY_SHARE:
        next_year = random.poisson(np.roll(counts, random.integers(-3, 4)) * random.uniform(0.4, 1))
        yield np.r_[counts, next_year], np.r_[volume, volume], PERIODIC
    if kind != PERIODIC:
        return
    for _ in range(NOISY_COPIES):
        yield with_noise(counts, random), volume, kind
    weeks = np.bincount(np.arange(len(counts)) // 7, counts)
    weekdays = np.bincount(np.arange(len(counts)) % 7, counts)
    if np.count_nonzero(weeks) > 8 and weekdays.max() > 0.7 * counts.sum():
        yield counts + np.roll(counts, random.integers(1, 4)), volume, kind  # twice a week
        yield with_background(10 * counts, volume, 10 * counts.mean(), random), 10 * volume, kind
        for period in (WEEKLY, MONTHLY):
            days = respaced(weeks[weeks > 0] * random.integers(2, 20), period, random)
            steady = np.full(len(days), 10 * days.max())
            yield days, steady, kind
            yield with_background(days, steady, days.mean(), random), steady, kind


def with_noise(counts: Array, random: np.random.Generator) -> Array:
    """The paper's section 5.2, but only on days with posts: on all days it would bury a yearly tag."""
    noise = random.normal(0, NOISE_VARIANCE**0.5 * counts.max(), len(counts))
    return np.asarray(np.maximum(np.round(counts + noise), 0) * (counts > 0), np.int64)


def respaced(bursts: Array, period: Period, random: np.random.Generator) -> Array:
    """A weekly tag's bursts, one in every cycle of a period, in a history of four cycles to five years."""
    length = round(np.exp(random.uniform(np.log(4 * period.days), np.log(MAX_DAYS))))
    cycles = int(length / period.days)
    stray = random.choice([0, 1.5 * period.slack])
    days = (np.arange(cycles) * period.days + random.uniform(0, stray, cycles)).astype(int)
    return np.bincount(days, np.resize(bursts, cycles), length).astype(np.int64)


def with_background(counts: Array, volume: Array, most: float, random: np.random.Generator) -> Array:
    """The tag with steady use of up to `most` posts a day, as it gathers in a longer or busier stream."""
    usual = max(np.median(volume[volume > 0]), volume[counts.argmax()])
    return np.asarray(counts + random.poisson(random.uniform(0, most) * volume / usual))
