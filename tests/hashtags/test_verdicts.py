"""The features and the shipped model, on synthetic histograms."""

from datetime import date, timedelta

import numpy as np
import pytest
from hashtags.streams import MODEL, MONDAY, on_dates, verdict
from hypothesis import given, settings
from hypothesis import strategies as st

from groundswell.models.hashtags.features import (
    BAND_EDGES,
    FEATURES,
    WINDOWS,
    Featuriser,
    _concentration,
    spectrum,
)

LENGTHS = [28, 90, 365, 1400, 1826]
shapes = st.lists(st.sampled_from([0, 0, 0, 0, 1, 2, 5, 30]), min_size=1, max_size=60).filter(
    lambda counts: sum(counts) > 5
)


def test_bands_and_harmonics_equal_a_direct_fourier_sum():
    days = np.arange(100)
    counts = np.random.default_rng(0).integers(5, 20, 100) * np.isin(days % 7, [0, 2]) * (days < 60)
    featurise = Featuriser(np.full(100, 10**9))  # so large that shares are proportional to counts
    features = dict(zip(FEATURES, featurise(counts[None])[0], strict=True))

    def excess(frequencies):
        waves = np.exp(-2j * np.pi * np.outer(frequencies, days))
        power, steady = (np.mean(abs(waves @ x / x.sum()) ** 2) for x in (counts, np.ones(100)))
        between_posts = (power - 1 / counts.sum()) / (1 - 1 / counts.sum())
        return (between_posts - steady) / (1 - steady)

    for harmonic in (1, 2, 3):
        assert features[f"weekly_harmonic_{harmonic}"] == pytest.approx(excess([harmonic / 7]), abs=1e-4)
    for band in range(1, len(BAND_EDGES)):
        grid = np.linspace(*BAND_EDGES[band - 1 : band + 1], 4001)[1::2]
        assert features[f"band_{band}"] == pytest.approx(excess(grid), abs=1e-4)


def test_the_plotted_spectrum_has_the_weekly_peak_on_its_grid():
    frequencies, magnitudes = spectrum(5 * (np.arange(1403) % 7 == 2), np.full(1403, 100))
    assert frequencies[magnitudes > 0.999] == pytest.approx([0, 1 / 7, 2 / 7, 3 / 7])


@pytest.mark.parametrize("length", LENGTHS)
def test_one_model_serves_every_length(length):
    days = np.arange(length)
    random = np.random.default_rng(length)
    weekly = verdict(random.poisson(8 * (days % 7 == 2) + 0.1))
    assert (weekly["kind"], weekly["period"], weekly["weekday"]) == ("periodic", "weekly", "Wednesday")
    assert weekly["next_expected"].weekday() == 2
    assert 0 <= (weekly["next_expected"] - MONDAY).days - length < 7

    burst = random.poisson(0.3, length)
    burst[10:14] += [60, 200, 90, 50]
    spike = verdict(burst, untagged=1000)
    assert [spike[name] for name in ("kind", "start", "peak", "end")] == [
        "spike",
        *(date(2024, 1, day) for day in (11, 12, 14)),
    ]
    assert verdict(random.poisson(3, length))["kind"] == "none"


@pytest.mark.parametrize("length", LENGTHS[1:])
@pytest.mark.parametrize("shape", ["growth", "gap", "backfilled week", "Mondays only", "one flood"])
def test_the_streams_own_shape_is_no_event(length, shape):
    days = np.arange(length + 14)
    volume = {
        "growth": 10 * 300 ** (days / length),
        "gap": 200 * ((days < 20) | (days > length)),
        "backfilled week": np.where(days > length + 6, 20_000, 100),
        "Mondays only": 200 * (days % 7 == 0),
        "one flood": np.where(days == 40, 50_000, 100),
    }[shape]
    random = np.random.default_rng(0)
    assert verdict(random.poisson(0.05 * volume), random.poisson(volume))["kind"] == "none"


def test_a_burst_that_swamps_a_thin_stream_is_a_spike():
    counts = np.ones(120, int)
    counts[50] = 400
    assert verdict(counts, untagged=10)["peak"] == MONDAY + timedelta(50)


@pytest.mark.parametrize(
    ("dates", "period", "weekday", "due"),
    [
        (["2022-11-11", "2023-11-11"], "yearly", None, "2024-11-11"),
        (["2022-05-30", "2023-05-29"], "yearly", "Monday", "2024-05-27"),  # the last Monday
        (["2022-05-08", "2023-05-14"], "yearly", "Sunday", "2024-05-12"),  # the second Sunday
        ([f"2023-{month:02}-15" for month in range(1, 13)], "monthly", None, "2024-01-15"),
        (
            [f"2023-{day}" for day in ("06-02", "07-07", "08-04", "09-01", "10-06", "11-03", "12-01")],
            "monthly",
            "Friday",
            "2024-01-05",
        ),
    ],
)
def test_calendar_rules(dates, period, weekday, due):
    first = date(2022, 1, 1)
    found = verdict(on_dates(first, date(2023, 12, 31), map(date.fromisoformat, dates)), first=first)
    assert (found["period"], found["weekday"], str(found["next_expected"])) == (period, weekday, due)


def test_two_bursts_on_one_weekday_are_not_periodic():
    counts = on_dates(MONDAY, date(2024, 12, 31), [date(2024, 3, 5), date(2024, 6, 4)])
    assert verdict(counts)["kind"] != "periodic"


@pytest.mark.parametrize(
    ("untagged", "note"),
    [
        (np.full(27, 100), "too little history: 27 of 28 days"),
        (100 * (np.arange(61) % 5 == 0), "too little history: 13 of 14 days with posts"),
    ],
)
def test_too_little_history_gets_no_guess(untagged, note):
    found = verdict(50 * (np.arange(len(untagged)) == 5), untagged)
    assert (found["kind"], found["probability"], found["peak"], found["note"]) == ("none", None, None, note)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(shapes, st.integers(-4000, 4000), st.integers(0, 2**16))
def test_shifting_the_whole_stream_moves_only_the_dates(shape, shift, seed):
    counts = np.r_[shape, np.zeros(28, int)]
    untagged = np.random.default_rng(seed).integers(1, 200, len(counts))
    before, after = (verdict(counts, untagged, MONDAY + timedelta(days)) for days in (0, shift))
    for name in ("kind", "probability", "period"):
        assert after[name] == before[name]
    assert after["peak"] == (before["peak"] and before["peak"] + timedelta(shift))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(shapes, st.integers(28, 800), st.data())
def test_shifting_a_tag_within_its_stream_leaves_its_verdict(shape, room, data):
    shifts = [data.draw(st.integers(0, room)) for _ in range(2)]
    counts = np.array([np.pad(shape, (shift, room - shift)) for shift in shifts])
    features = Featuriser(np.full(counts.shape[1], 100))(counts)
    kinds, probabilities = MODEL.classify(features)
    assert features[0] == pytest.approx(features[1], abs=2e-5)
    assert (kinds[0], probabilities[0]) == (kinds[1], pytest.approx(probabilities[1], abs=1e-3))


@pytest.mark.parametrize("days", [28, 100])
def test_best_runs_and_prominence_equal_plain_sums(days):
    shares = np.random.default_rng(days).poisson(0.4, (20, days)) ** 3 / 100
    for row, windows, prominence in zip(shares, *_concentration(shares), strict=True):
        runs = [np.convolve(row, np.ones(min(length, days // 2))).max() for length in WINDOWS]
        weeks = np.convolve(row, np.ones(7))
        is_far = abs(np.arange(len(weeks)) - 3 - row.argmax()) > min(17, days // 4)
        assert [*windows, prominence] == pytest.approx([*runs, 1 - weeks[is_far].max() / weeks.max()])
