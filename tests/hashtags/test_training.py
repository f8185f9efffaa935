from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from groundswell.models.hashtags import fitting, training
from groundswell.models.hashtags.classifier import NONE, PERIODIC, HashtagModel

LABELLED = Path(__file__).parents[2] / "training" / "hashtags"


def read(pattern):
    return pa.concat_tables(pq.read_table(path) for path in sorted(LABELLED.glob(pattern)))


def test_stored_trees_vote_as_easy_ensemble_does(monkeypatch):
    monkeypatch.setattr(fitting, "SUBSETS", 3)
    random = np.random.default_rng(0)
    features, unseen = random.normal(size=(2, 200, 4))
    fitted = fitting.easy_ensemble().fit(features, features[:, 0] * features[:, 1] + features[:, 2] > 1)
    assert fitting.flatten(fitted).log_odds(unseen) == pytest.approx(fitted.decision_function(unseen))


def test_no_copy_or_other_history_of_a_tag_leaks_into_its_test_fold():
    days = np.arange(140)
    kinds = np.array([PERIODIC, NONE] * 20)
    tags = np.arange(40) // 4 * 2 + np.arange(40) % 2  # each tag has two histories
    counts = [3 * (days % 7 == 0) if kind == PERIODIC else days % 2 for kind in kinds]
    examples = fitting.Examples.build(counts, [np.full(140, 50)] * 40, kinds)
    assert len(examples.kinds) > 3 * len(kinds)
    for train, test in fitting.folds(kinds, tags):
        assert set(tags[examples.of(train).origins]) == set(tags) - set(tags[test])


def test_a_model_trained_on_one_source_serves_another(monkeypatch):
    for name, value in {"FOLDS": 2, "SUBSETS": 2, "ROUNDS": 10}.items():
        monkeypatch.setattr(fitting, name, value)
    model, report = training.train(read("health.parquet"), jobs=1)
    assert report["rows"] == 155
    restored = HashtagModel.from_bytes(model.to_bytes())
    assert training.evaluate(read("held-out/ira*"), restored)["f1"] > 0.9


def test_the_shipped_model_beats_the_plain_rule_on_held_out_tags():
    held_out = read("held-out/*.parquet")
    assert not pc.any(pc.is_in(held_out["key"], read("*.parquet")["key"])).as_py()
    report = training.evaluate(held_out)
    assert report["f1"] > report["plain_rule"]["f1"]
    assert report["precision_at_10"] == 1


@pytest.mark.parametrize(
    ("days", "is_event"),
    [([0, 1, 6, 30, 60], True), ([0, 1, 7, 30, 60], False), ([0, 14, 28, 40], True), ([0, 14, 40], False)],
)
def test_the_plain_rule(days, is_event):
    assert training.plain_rule(np.bincount(days)) is is_event
