"""The JSON API, and whom it refuses."""

import json
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from groundswell import ReadOptions, Settings
from groundswell.cli import build_parser, main
from groundswell.models.events.labelling import given_labels
from groundswell.report.api import Api
from groundswell.runners.writer import open_writer

JSON = {"Content-Type": "application/json"}


def ask(url, headers=None, body=None):
    request = Request(url, None if body is None else json.dumps(body).encode(), headers or {})
    try:
        with build_opener(ProxyHandler({})).open(request) as reply:
            return reply.status, json.load(reply)
    except HTTPError as error:
        with error:
            return error.code, json.load(error)


def first_label(result):
    row = result.candidates.iloc[0]
    return {
        "hour": int(row.hour.timestamp()) // 3600,
        "cluster_id_then": row.cluster_id_then,
        "label": "event",
    }


def test_it_listens_on_loopback_by_default():
    assert build_parser().parse_args(["serve", "result"]).host == "127.0.0.1"


def test_a_port_in_use_is_named(served, capsys):
    result, url = served
    assert main(["serve", str(result.folder), "--port", url.split(":")[2].strip("/")]) == 1
    assert "try another --port" in capsys.readouterr().err


def test_a_result_is_served_before_its_first_commit(tmp_path):
    with open_writer(tmp_path / "new", Settings(), ReadOptions()):
        api = Api(tmp_path / "new")
        answers = {
            name: json.loads(api.get(f"/api/{name}", {}).body) for name in ("overview", "listing", "hashtags")
        }
    assert (
        answers["overview"]["quality"]["read"],
        answers["listing"]["stories"],
        answers["hashtags"]["tags"],
    ) == (0, [], [])


def test_pages_of_a_table_add_up_to_it(served):
    result, url = served
    ids, offset = [], 0
    while offset is not None:
        _, page = ask(f"{url}api/tables/posts?columns=id&limit=3000&offset={offset}")
        ids, offset = ids + [row["id"] for row in page["rows"]], page["next_offset"]
    assert ids == list(result.posts.id)


def test_every_table_is_served_and_can_be_cut_by_time(served):
    result, url = served
    for name in ask(f"{url}api/tables")[1]:
        assert len(ask(f"{url}api/tables/{name}?limit=2")[1]["rows"]) == min(len(result.table(name)), 2)
    _, day = ask(f"{url}api/tables/posts?since=2024-03-05&until=2024-03-06T00:00Z&columns=created_at")
    assert {row["created_at"][:10] for row in day["rows"]} == {"2024-03-05"}


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("tables/..%2Fsummary.json", 404, "nothing at"),
        ("tables/posts?limit=99999", 400, "limit"),
        ("tables/posts?since=yesterday", 400, "since"),
        ("tables/posts?columns=colour", 400, "colour"),
        ("listing?start=-5", 400, "start"),
        ("posts.csv?id=unknown", 404, "no posts"),
    ],
)
def test_a_bad_request_names_its_cause(served, path, status, cause):
    found, answer = ask(f"{served[1]}api/{path}")
    assert found == status
    assert cause in answer["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.example:80"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_can_neither_read_nor_label(served, headers):
    result, url = served
    assert ask(f"{url}api/summary", headers)[0] == 403
    assert ask(f"{url}api/labels", JSON | headers, first_label(result))[0] == 403
    assert not given_labels(result)


def test_a_label_must_be_json_and_name_a_candidate(served):
    result, url = served
    label = first_label(result)
    assert ask(f"{url}api/labels", {"Content-Type": "text/plain"}, label)[0] == 403
    for change in ({"label": "good"}, {"cluster_id_then": "unknown"}, {"hour": "noon"}):
        assert ask(f"{url}api/labels", JSON, label | change)[0] == 400
    assert not given_labels(result)
    assert ask(f"{url}api/labels", JSON, label) == (200, [label])
