import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from groundswell import GroundswellError
from groundswell.cli import main
from groundswell.formats.labels import judged
from groundswell.models.events.classifier import VERDICT_COLUMNS, is_known, probability, read_model
from groundswell.models.events.evaluation import evaluate, precision_and_ndcg
from groundswell.models.events.fitting import Penalties, folds
from groundswell.models.events.labelling import LABELS
from groundswell.models.events.reasons import REASONS, reason_for
from groundswell.models.events.training import train
from groundswell.runners.tuning import b_cubed_f1

FILES = sorted((Path(__file__).parents[2] / "training" / "events").glob("*.parquet"))
ROWS = judged(FILES, LABELS, "cluster_id")


def replaced(rows, **values):
    for name, value in values.items():
        rows = rows.set_column(rows.column_names.index(name), name, pa.array([value] * len(rows)))
    return rows


def test_committed_labels_hold_no_text():
    text = {field.name for field in ROWS.schema if "string" in str(field.type)}
    assert text == {"language", "cluster_id", "cluster_id_then", "key", "sample", "source", "label"}


def test_folds_keep_periods_apart():
    splits = folds(ROWS, 10)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(ROWS)))
    days = (
        ROWS.select(["source", "hour"])
        .to_pandas()
        .assign(hour=lambda rows: rows.hour.dt.date)
        .apply(tuple, axis=1)
    )
    assert all(not set(days[rest]) & set(days[test]) for rest, test in splits)


def test_a_trained_model_generalises_and_survives_its_file():
    order = np.random.default_rng(0).permutation(len(ROWS))
    model, report = train(ROWS.take(order[:500]), 1, (Penalties(),))
    held_out, loaded = ROWS.take(order[500:1500]), read_model(model.to_bytes())
    assert loaded.score(held_out) == model.score(held_out)
    scores = evaluate(held_out, loaded)
    assert report["folds"] == 10
    assert scores["macro_f1"]["groundswell"] > 0.68
    assert scores["calibration"]["expected_error"] < 0.12
    assert scores["ranking"]["ndcg_at_10"]["by_probability"] > scores["ranking"]["ndcg_at_10"]["fastest"]


def test_too_few_labels_are_refused():
    with pytest.raises(GroundswellError, match="needs 10 events"):
        train(ROWS[:12], 1)


def test_a_score_does_not_depend_on_its_batch():
    model = read_model()
    whole = model.score(ROWS[:37])
    assert (
        pa.concat_tables(model.score(ROWS[at : at + 1]) for at in range(37)).to_pylist() == whole.to_pylist()
    )


def test_the_shipped_model_works_without_authors_or_reposts():
    model, decided = read_model(), ROWS.filter(np.array(ROWS["label"].to_pylist()) != "ambiguous")
    is_event = np.array(decided["label"].to_pylist()) == "event"
    bare = replaced(decided, authors=0, author_variety=0.0, top_author_share=0.0, repost_share=0.0)
    accuracy = [np.mean(np.array(model.score(rows)["is_event"]) == is_event) for rows in (decided, bare)]
    assert accuracy[1] > accuracy[0] - 0.03
    assert not any("author" in why for why in model.score(bare)["why"].to_pylist())


def test_measures_by_hand():
    is_event = np.array([True, False, True, False])
    assert precision_and_ndcg(is_event, np.array([3, 4, 2, 1]), 2) == pytest.approx(
        (0.5, 0.6309 / 1.6309), abs=1e-4
    )
    assert precision_and_ndcg(is_event, np.zeros(4), 2) == pytest.approx((0.5, 0.5))
    assert probability(np.log([[2.0], [4.0]])) == pytest.approx(1 / (1 + 1 / 2 + 1 / 4), abs=1e-6)
    # Precision (2/3 + 2/3 + 1/2) / 3 and recall (2/3 + 2/3 + 1/3) / 3.
    clusters, events = pd.Series(["a", "a", "a", "b", "b"]), pd.Series(["1", "1", "-1", "1", None])
    assert b_cubed_f1(clusters, events) == pytest.approx(2 * (11 / 18) * (5 / 9) / (11 / 18 + 5 / 9))


def test_evaluate_command(capsys):
    assert main(["evaluate", str(FILES[1])]) == 0
    assert set(json.loads(capsys.readouterr().out)["ranking"]["precision_at_5"]) >= {
        "nb_text",
        "fastest",
        "random",
    }
    assert main(["evaluate", "--hashtags", str(FILES[1])]) == 1
    assert "another kind of labels" in capsys.readouterr().err


def test_a_later_label_format_is_refused(tmp_path):
    pq.write_table(ROWS[:5].replace_schema_metadata({"groundswell.labels": "2"}), tmp_path / "later.parquet")
    with pytest.raises(GroundswellError, match="format 2"):
        judged([tmp_path / "later.parquet"], LABELS, "cluster_id")


def test_scores_and_reasons_agree_with_plain_interpolation():
    model, rows = read_model(), ROWS[::15]
    rows = rows.drop_columns([name for name in VERDICT_COLUMNS if name in rows.column_names])
    lexicons = [dict(zip(model.terms.tolist(), weights, strict=True)) for weights in model.lexicon]
    known = {name: is_known(name, rows) for name in model.features.tolist()}
    assert not all(map(np.all, known.values()))
    for at, row in enumerate(model.score(rows).to_pylist()):
        weights = np.sqrt(row["term_weights"]) / np.sqrt(sum(row["term_weights"]))
        moves = [Counter() for _ in model.rivals]
        for rival, lexicon in enumerate(lexicons):
            values = row | {"wording": weights @ [lexicon.get(term, 0) for term in row["term_ids"]]}
            for name, knots, effects in zip(known, model.knots[rival], model.effects[rival], strict=True):
                moves[rival][reason_for(name)] += np.interp(values[name], knots, effects) * known[name][at]
        odds = model.biases + [move.total() for move in moves]
        assert row["probability"] == pytest.approx(1 / (1 + np.exp(-odds).sum()), abs=1e-5)
        strongest = sorted(moves[odds.argmin()].items(), key=lambda item: -abs(item[1]))[:3]
        for said, (reason, move) in zip(row["why"].split("; "), strongest, strict=True):
            assert said in [f"{'for' if move > 0 else 'against'}: {phrase}" for phrase in REASONS[reason]]
