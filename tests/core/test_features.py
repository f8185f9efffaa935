import math

import numpy as np
import pytest
from scipy.optimize import curve_fit

from groundswell.models.bags import Bags
from groundswell.models.clustering.fragments import Fragments
from groundswell.models.events.candidates import Candidates
from groundswell.models.events.profiles import size_floor
from groundswell.models.events.reasons import REASONS, reason_for
from groundswell.models.events.trends import best_exponential, deviation
from groundswell.models.events.volumes import add_volumes, count_terms
from groundswell.models.intake import Intake, prepare
from groundswell.models.text import tokenise
from support import START_HOUR, advance, post, stream, table


def z(counts, totals):
    return deviation(np.array(counts, float), np.array(totals))


def fit(counts, totals=None, hours=None):
    hours = np.arange(len(counts)) if hours is None else hours
    totals = np.full(len(counts), 1000) if totals is None else totals
    return best_exponential(hours, np.array(counts, float), totals)[0]


def measured(posts, **options):
    posts = tokenise(
        advance(Intake(), posts=prepare(table([one | {"language": "en"} for one in posts])))["posts"]
    )
    summaries = advance(Fragments(), posts=posts)["summaries"]
    volumes = count_terms(posts)
    return advance(Candidates("en", **options), summaries=summaries, volumes=volumes)["measured"].to_pylist()


def test_deviation_by_hand():
    # Shares 0.1 and 0.3: mean 0.2, variance 0.01. Noise: 0.2 / 100 now and 0.2 / 200 before.
    assert z([10, 30, 60], [100, 100, 100]) == pytest.approx(0.4 / math.sqrt(0.013))


def test_deviation_at_the_edges():
    assert z([7], [100]) == 0  # a cold start
    assert z([5, 5, 5], [50, 50, 50]) == pytest.approx(0)  # no variance
    assert z([0] * 100 + [7], [1000] * 101) == pytest.approx(7, rel=0.01)  # a new term


@pytest.mark.parametrize("factor", [0.1, 10])
def test_a_change_in_sampling_is_no_burst(factor):
    totals = np.array([1000] * 60 + [1000 * factor] * 12, int)
    assert z(totals * 0.02, totals) == pytest.approx(0, abs=1e-9)
    assert fit(totals * 0.02, totals) == 0


def test_an_outage_is_no_burst():
    hours = np.r_[0:20, 68:72]
    assert fit(np.full(len(hours), 20), hours=hours) == 0


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5])
def test_the_fit_agrees_with_scipy(rate):
    hours = np.arange(72)
    counts = np.random.default_rng(0).poisson(300 * np.exp(rate * (hours - 71)) + 5)
    smooth = np.array([counts[max(hour - 2, 0) : hour + 1].mean() for hour in hours])

    def curve(hour, height, growth):
        return height * np.exp(growth * (hour - 71))

    residuals = smooth - curve(hours, *curve_fit(curve, hours, smooth, (300, rate))[0])
    assert fit(counts) == pytest.approx(1 - (residuals**2).sum() / (72 * smooth.var()), abs=0.01)


def test_decline_and_short_histories_have_no_fit():
    assert fit(np.arange(72)[::-1]) == pytest.approx(0, abs=1e-9)
    assert fit([1, 2, 4, 8, 16]) == 0
    assert fit([0] * 72) == 0


def test_features_by_hand():
    posts = [
        post(1, 0.1, "dam bursts Oroville #DamBurst", author="a"),
        post(2, 0.2, "RT @a: dam bursts Oroville #DamBurst", author="b"),
        post(3, 0.3, "@bob dam bursts Oroville #damburst", author="a"),
        post(4, 0.4, "Oroville dam bursts, tweets @cat http://x.y", author="c"),
        post(5, 0.5, "unrelated banana", author="d"),
    ]
    (row,) = measured(posts)
    expected = {
        "size": 4, "growth": 4, "hour_share": 0.8, "repost_share": 0.25, "reply_share": 0.25,
        "mention_share": 0.25, "link_share": 0.25, "hashtag_share": 0.75, "top_hashtag_share": 0.75,
        "multiword_hashtag": 2 / 3, "authors": 3, "author_variety": 0.75, "top_author_share": 0.5,
        "top_wording_share": 0.5, "wording_variety": 0.75, "template_share": 0.5, "term_share_3": 1,
        "term_share_4": 0.75, "term_share_5": 0.25, "terms_in_half": 4, "deviation": 0, "history_hours": 0,
    }  # fmt: skip
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_copies_are_wholly_similar_and_an_acronym_is_one_word():
    (row,) = measured([post(at, 0, "storm warning tonight #NYC") for at in range(3)])
    assert row["centroid_similarity"] == pytest.approx(1, abs=0.02)
    assert (row["multiword_hashtag"], row["authors"], row["top_author_share"]) == (0, 0, 0)


def test_temporal_features_follow_the_term_through_the_stream():
    quiet = [post(f"{hour}-{at}", hour, f"filler{hour}x{at}") for hour in (0, 1, 5) for at in range(10)]
    quake = [post("early", 1, "quake"), *(post(at, 5, "quake") for at in range(4))]
    (row,) = measured(quiet + quake)
    assert (row["hour"], row["history_hours"]) == (START_HOUR + 5, 2)
    assert row["deviation_1"] == row["deviation"] == pytest.approx(z([0, 1, 4], [10, 11, 14]))


def test_every_feature_is_finite_and_has_its_words():
    rows = measured([*stream(), *(post(f"empty{at}", at, "") for at in range(5))], min_size=1)
    names = [name for name in rows[0] if reason_for(name) in REASONS]
    assert {reason_for(name) for name in names} == set(REASONS) - {"wording"}
    assert np.isfinite([[row[name] for name in names] for row in rows]).all()


def test_volumes_add_up():
    posts = tokenise(
        prepare(table([post(at, 0, text, language="en") for at, text in enumerate(["aa bb", "aa", "bb aa"])]))
    )
    whole = count_terms(posts)
    assert add_volumes([count_terms(posts[at : at + 1]) for at in range(3)]) == whole
    assert Bags.from_arrow(whole["terms"]).entries["posts"].tolist() == [3, 2]


def test_the_floor_follows_volume():
    assert [size_floor(volume) for volume in (1, 80, 4000, 160_000, 10**7)] == [3, 3, 16, 100, 100]
