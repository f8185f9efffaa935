import math
import random
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest

from groundswell.formats.arrays import pack, unpack
from groundswell.models.bags import ENTRY
from groundswell.models.clustering import link as linking
from groundswell.models.clustering.assign import FRAGMENT, TALLY, assign
from groundswell.models.clustering.fragments import Fragments
from groundswell.models.clustering.idf import MAX_TERMS, Frequencies, frequencies_of, hour_terms, learn
from groundswell.models.clustering.query import QueryTerms
from groundswell.models.clustering.shelf import look_up, shelve
from groundswell.models.intake import Intake, prepare
from groundswell.models.text import tokenise
from plain_bags import bags, random_rows
from support import advance, post, stream, table


def norm(vector):
    return math.sqrt(sum(weight**2 for weight in vector.values()))


def cosine(one, other):
    return sum(weight * other.get(key, 0) for key, weight in one.items()) / (norm(one) * norm(other))


def brute_force(centroids, sizes, youth, posts, frequencies, documents, threshold):
    """Compares each post with every centroid."""
    centroids, sizes, youth = [Counter(row) for row in centroids], list(sizes), list(youth)
    chosen = []
    for terms in posts:

        def idf(frequency, documents=documents):
            return math.log(1 + 0.1 * (documents + 100_000) / (frequency + 2))

        vector = {key: weight * idf(frequencies[key]) for key, weight in terms.items()}
        evidence = (min(norm(vector) / idf(0), 4) / 1.7) ** 0.7
        cosines = [
            cosine(vector, centroid) * factor for centroid, factor in zip(centroids, youth, strict=True)
        ]
        allowed = [
            row for row, value in enumerate(cosines)
            if value * evidence > threshold
            and (len(vector.keys() & centroids[row].keys()) > 1 or sizes[row] > 1 or value > 0.99)
        ]  # fmt: skip
        best = max(allowed, key=cosines.__getitem__, default=len(centroids))
        if not allowed:
            centroids.append(Counter()), sizes.append(0), youth.append(1)
            frequencies.update(terms.keys())
            documents += 1
        centroids[best].update({key: weight / norm(vector) for key, weight in vector.items()})
        sizes[best] += 1
        chosen.append(best)
    return chosen


def assigned(centroids, sizes, ages, posts, frequencies, documents, threshold, postings):
    """The kernel's choices in hour 1000."""
    old, posts = len(centroids), bags(posts)
    fragments = np.zeros(old + len(posts.offsets) - 1, FRAGMENT)
    fragments["born"], fragments["last_hour"] = 1000 << 32, 1000
    fragments["born"][:old], fragments["size"][:old] = [1000 - age << 32 for age in ages], sizes
    tallies = np.zeros(len(fragments), TALLY)
    tallies["square"][:old] = [norm(row) ** 2 for row in centroids]
    terms = hour_terms(posts.entries)
    shelf = shelve(bags(centroids), np.full(len(fragments), 1000))
    _, found = look_up(shelf, terms.keys, terms.posts, postings, 1000)
    known = np.array([frequencies[key] for key in terms.keys.tolist()], float)
    founders = fragments[old:].copy()
    return assign(
        fragments, tallies, old, found, posts, founders, terms.numbers, known, documents, threshold
    )[0]


@pytest.mark.parametrize("seed", range(10))
def test_the_kernel_agrees_with_brute_force(seed):
    rng = random.Random(seed)
    centroids, posts = random_rows(rng, 10), random_rows(rng, 150)
    sizes, ages = [rng.randint(1, 3) for _ in centroids], [rng.randrange(144) for _ in centroids]
    frequencies = Counter({key: rng.randrange(300) for terms in posts for key in terms})
    chosen = assigned(centroids, sizes, ages, posts, frequencies, 5000.0, 0.4, postings=128)
    youth = [1 / (1 + (age / 144) ** 3) for age in ages]
    expected = brute_force(centroids, sizes, youth, posts, frequencies, 5000.0, 0.4)
    assert chosen.tolist() == expected
    assert 20 < len(set(expected)) < 120


def test_full_posting_lists_still_find_a_recent_copy():
    rng = random.Random(0)
    posts = [row for terms in random_rows(rng, 400, terms=30) for row in (terms, terms)]
    chosen = assigned([], [], [], posts, Counter(), 0.0, 0.3, postings=4)
    assert np.mean(chosen[::2] == chosen[1::2]) > 0.9


def merged(rows, grown, born, threshold=0.4):
    elders, tallies = np.arange(len(rows)), np.zeros(len(rows), linking.TALLY)
    shelf = shelve(bags(rows), np.zeros(len(rows), int))
    linking.measure(shelf, elders, tallies)
    linking.link(shelf, tallies, elders, np.array(born), np.array(grown), 0, threshold, 64)
    return elders.tolist()


def test_the_elder_survives_and_only_pairs_with_growth_merge():
    story, other = {8: 1, 16: 1, 24: 1}, {32: 1, 40: 1}
    assert merged([story, story, other, other], grown=[0], born=[5, 4, 1, 2]) == [1, 1, 2, 3]


def test_likeness_does_not_chain():
    left, bridge, right = {8: 9, 16: 9, 24: 9}, {8: 2, 16: 2, 32: 1.5, 40: 1.5}, {32: 1, 40: 1, 48: 1}
    assert merged([bridge, right], grown=[0, 1], born=[1, 2]) == [0, 0]
    assert merged([left, bridge, right], grown=[0, 1, 2], born=[1, 2, 3]) == [0, 0, 2]


def tokenised(posts):
    return tokenise(advance(Intake(), posts=prepare(table(posts)))["posts"])


def fragments_of(posts):
    found = advance(Fragments(), posts=tokenised(posts))["assigned"]
    return dict(zip(found["id"].to_pylist(), found["fragment"].to_pylist(), strict=True))


def test_nothing_lives_through_a_long_gap_or_for_ever():
    text = "volcano erupts near Grindavik village"
    assert len(set(fragments_of([post(at, at * 200, text, language="en") for at in range(3)]).values())) == 3
    daily = Counter(fragments_of([post(at, at * 12, text, language="en") for at in range(100)]).values())
    assert 10 < max(daily.values()) < 28  # twice a day, for five days to two weeks


def test_a_query_term_stops_gluing_stories_together():
    rng = random.Random(0)
    stories = [[f"word{story}x{term}" for term in range(3)] for story in range(40)]
    posts = [
        post(
            f"{story}-{at}",
            at / 100,
            " ".join(["#Brexit", "referendum", *rng.sample(stories[story], 2)]),
            language="en",
        )
        for at in range(1200)
        for story in [rng.randrange(at // 40, at // 40 + 10)]
    ]
    stories_in = defaultdict(set)
    for id_, fragment in fragments_of(posts).items():
        stories_in[fragment].add(id_.split("-")[0])
    assert max(map(len, stories_in.values())) == 1


def test_state_stops_growing_and_survives_saving():
    stage, sizes = Fragments(), []
    for week in range(8):
        posts = tokenised(stream(seed=week % 2, count=600, hours=168))
        posts = posts.set_column(
            posts.column_names.index("hour"), "hour", pa.array(posts["hour"].to_numpy() + 168 * week)
        )
        restored = Fragments()
        restored.load(unpack(pack(stage.save(), "state", 1), "state", 1))
        assert advance(restored, posts=posts) == advance(stage, posts=posts)
        sizes.append(len(pack(stage.save(), "state", 1)))
    assert sizes[-1] < 1.1 * sizes[3]


def test_hours_give_the_same_fragments_together_as_one_by_one():
    posts = tokenised([one | {"language": "en"} for one in stream(count=2000, hours=100)])
    stage, hours = Fragments(), posts["hour"].to_numpy()
    singly = [advance(stage, posts=posts.filter(hours == hour))["assigned"] for hour in np.unique(hours)]
    assert pa.concat_tables(singly) == advance(Fragments(), posts=posts)["assigned"]


def test_a_flood_of_new_terms_is_forgotten_and_common_ones_are_kept():
    rng, known, common = np.random.default_rng(0), Frequencies.empty(), np.arange(8, 88, 8)
    for _ in range(8):
        entries = np.zeros(MAX_TERMS // 2, ENTRY)
        entries["key"] = np.r_[common.repeat(5), rng.integers(2**62, size=len(entries) - 50)]
        known = learn(known, entries, 1000)
        assert known.used < 2.6 * MAX_TERMS
    assert frequencies_of(known, QueryTerms.empty(), common) == pytest.approx([40] * 10, rel=0.01)
