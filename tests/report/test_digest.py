"""The page's data, against the result's own tables."""

import base64
import gzip
import json
import re
from collections import Counter
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest

from groundswell import Result, detect
from groundswell.cli import main
from groundswell.models.demo import START
from groundswell.models.result import TABLES
from groundswell.report.choice import Query, Shortlist
from groundswell.report.digest import Depth, Digest
from groundswell.report.hashtags import hashtag_digest
from groundswell.report.page import DEPTH, write_report
from groundswell.report.redaction import redact
from groundswell.report.scan import ALWAYS


def blocks(path):
    found = re.findall(r'id="block-(\w+)">([^<]*)<', path.read_text())
    return {
        name: json.loads(gzip.decompress(base64.b64decode(text))) for name, text in found if name != "charts"
    }


@pytest.fixture(scope="module")
def listing(result):
    return Digest(result).listing(Query(), 1000, 1000, DEPTH)


def test_each_cluster_is_listed_once_with_its_exact_counts(result, listing):
    clusters = {row["cluster_id"]: row for row in result.table("clusters").to_pylist()}
    assert sorted(story["id"] for story in listing["stories"]) == sorted(clusters)
    assert listing["events"]["total"] == result.events.cluster_id.nunique()
    hours = result.posts.assign(hour=result.posts.created_at.astype("int64") // 3_600_000_000)
    for story in listing["stories"]:
        cluster = clusters[story["id"]]
        assert [story[name] for name in ("size", "authors", "is_event")] == [
            cluster[name] for name in ("size", "authors", "is_event")
        ]
        assert story["first_seen"] == cluster["start"].timestamp()
        assert dict(zip(story["hours"], story["posts"], strict=True)) == Counter(
            hours.hour[hours.cluster_id == story["id"]]
        )


def test_small_batches_change_nothing(result, monkeypatch):
    whole = Digest(result).listing(Query(), 1000, 1000, Depth(trends=1000))
    batches = Result.batches

    def in_pieces(*arguments, **options):
        for table in batches(*arguments, **options):
            yield from (table[start : start + 300] for start in range(0, len(table), 300))

    monkeypatch.setattr(Result, "batches", in_pieces)
    monkeypatch.setattr("groundswell.report.scan.BATCH_ROWS", 1)
    pieced = Digest(result).listing(Query(), 1000, 1000, Depth(trends=1000))
    for found in (whole, pieced):
        found["stories"].sort(key=lambda story: story["id"])
    assert pieced == whole


def test_term_trends_are_those_that_the_classifier_saw(result, listing):
    candidates = result.candidates.set_index(
        ["cluster_id_then", result.candidates.hour.astype("int64") // 3_600_000_000]
    )
    checked = 0
    for story in listing["stories"]:
        candidate = candidates.loc[story["cluster_id_then"], story["hour"]]
        for trend in listing["details"][story["id"]]["trends"]:
            rank = candidate.term_places[list(candidate.terms).index(trend["term"])] + 1
            assert trend["deviation"] == pytest.approx(candidate[f"deviation_{rank}"], abs=0.006)
            assert trend["fit"] == pytest.approx(candidate[f"exponential_fit_{rank}"], abs=0.001)
            checked += 1
    assert checked > 20


def test_a_sample_keeps_to_its_budget_and_includes_the_headline(result, cluster_of):
    found = Digest(result).story(cluster_of("Port Alder"), ALWAYS, Depth(post_bytes=3000))
    (story,), (detail,) = found["stories"], found["details"].values()
    texts = [post["text"] for post in detail["sample"]]
    assert 1000 < sum(map(len, texts)) <= 3000
    assert story["headline"] in texts


def test_a_merged_id_still_finds_its_story(result):
    scored = set(result.candidates.cluster_id)
    merged = result.posts[
        (result.posts.cluster_id != result.posts.cluster_id_then) & result.posts.cluster_id.isin(scored)
    ]
    found = Digest(result).story(merged.cluster_id_then.iloc[0], ALWAYS, Depth())
    assert found["stories"][0]["id"] == merged.cluster_id.iloc[0]
    assert Digest(result).story("unknown", ALWAYS, Depth()) is None


def test_a_quiet_day_keeps_its_leading_story():
    days, scores = [0, 0, 0, 0, 1], [100.0, 90.0, 80.0, 70.0, 30.0]
    hours = pa.array([START + timedelta(days=day) for day in days])
    shortlist = Shortlist(3)
    shortlist.add(
        pa.table({"hour": hours, "language": ["en"] * 5, "cluster_id": list("abcde"), "score": scores}),
        "score",
    )
    assert shortlist.ids.to_pylist() == ["a", "b", "e"]
    assert len(shortlist.seen) == 5


def test_a_weekly_tag_has_its_histogram_and_a_peak_at_one_week(result):
    (tag,) = hashtag_digest(result, "#MUFFIN")["tags"]
    assert (tag["bins"], tag["counts"]) == ([0, 7, 14, 21, 28, 35], [25] * 6)
    assert np.argsort(tag["spectrum"][1:9])[-1] + 1 == 42 // 7


def test_only_local_pictures_are_embedded(listing, cluster_of):
    sample = listing["details"][cluster_of("Tarn dam")]["sample"]
    assert [post["id"] for post in sample if post["picture"]] == ["pictured-0"]


def leaks(text, posts):
    private = {*posts["author"].to_pylist(), *posts["id"].to_pylist(), "harbourmaster", "example.org"}
    private |= {text for text in posts["text"].to_pylist() if text and len(text.split()) > 3}
    strings = "\n".join(set(re.split(r'["\n]', re.sub(r"[\d.,]{30,}", "", text))))  # far less to search
    return any(secret in strings for secret in private - {None})


def test_a_redacted_report_holds_no_author_or_post(result, redacted_report, posts):
    redacted, whole = (blocks(path) for path in (redacted_report, write_report(result)))
    assert leaks(json.dumps(whole, ensure_ascii=False), posts)
    assert not leaks(json.dumps(redacted, ensure_ascii=False), posts)
    assert len(redacted["listing"]["stories"]) == len(whole["listing"]["stories"])


def test_redacted_tables_hold_no_author_or_post(result, posts):
    values = set()
    for name in TABLES:
        table = result.table(name)
        redacted = redact(name, table)
        assert len(redacted) == len(table)
        values |= {
            str(value)
            for column in redacted.columns
            if not pa.types.is_primitive(column.type)
            for value in column.to_pylist()
        }
    assert not leaks("\n".join(values), posts)
    assert "'earthquake'" in "\n".join(values)


@pytest.mark.parametrize("name", ["posts", "late", "overflow"])
def test_a_kept_column_is_redacted_whatever_its_name(name):
    assert redact(name, pa.table({"language": ["en"], "note": ["Jo Bloggs"]})).column_names == ["language"]


def test_a_result_without_clusters_has_a_report(tmp_path):
    result = detect(pa.table({"created_at": [START], "text": ["alone"]}), tmp_path / "result", progress=False)
    found = blocks(result.folder / "report.html")
    assert (found["listing"]["stories"], found["overview"]["quality"]["read"]) == ([], 1)


def test_a_single_day_has_histograms_but_no_spectra(tmp_path):
    posts = pa.table({"created_at": [START] * 8, "text": [f"#OneDay number {number}" for number in range(8)]})
    (tag,) = blocks(detect(posts, tmp_path / "result", progress=False).folder / "report.html")["hashtags"][
        "tags"
    ]
    assert (tag["spelling"], tag["counts"], tag["spectrum"]) == ("OneDay", [8], None)


def test_the_command_refuses_to_write_over_other_kinds_of_file(result, capsys):
    assert main(["report", str(result.folder), "--to", str(result.folder / "summary.json")]) == 1
    assert "ends in .html" in capsys.readouterr().err
