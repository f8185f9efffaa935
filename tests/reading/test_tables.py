import hashlib
import json
import pickle
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from groundswell.formats.errors import GroundswellError

NOON = datetime(2024, 3, 15, 12, tzinfo=UTC)
T = "2024-03-15T12:00:00Z"
CLEAN = f'id,created_at,author,text\n1,{T},ann,"Fire, on\nMain St"\n2,{T},bob,"A &amp; B"\n'


def test_a_clean_file(load_file):
    result = load_file(CLEAN)
    assert result["text"] == ["Fire, on\nMain St", "A & B"]
    assert result["created_at"] == [NOON, NOON]
    assert (result["id"], result["author"], result["position"]) == (["1", "2"], ["ann", "bob"], [2, 4])
    assert result["is_reply"] == result["is_repost"] == [None, None]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", ";").replace("Fire;", "Fire,"),
        CLEAN.replace(",", "\t").replace("Fire\t", "Fire,"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("Fire;", "Fire,"),
        "Tweets\nExported,today\n\n" + CLEAN,
        "Text,,,\n,,,\n" + CLEAN + "\n  \n,,,\n",
        CLEAN.replace("id,created_at,author,text", " ID , Created At,AUTHOR,Text "),
        CLEAN.replace(",", ", ").replace("Fire, ", "Fire,"),
        CLEAN.replace('St"', 'St",').replace('B"', 'B",'),
        CLEAN.replace("text", "text,"),
        CLEAN.replace("\n1,", "\n1.0,"),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(load_file, saved):
    result = load_file(saved)
    assert (result.content, result.counts) == (load_file(CLEAN).content, {})


def test_bad_rows_are_rejected_with_their_line_and_content(load_file):
    rows = [f"1,{T},a, b", f"2,{T}", "3,soon,c", f"4,{T},", f"5,{T},good", f'6,{T},"cut\nsho']
    result = load_file("id,created_at,text\n" + "\n".join(rows))
    assert result["id"] == ["5"]
    assert sorted((row["position"], row["reason"], row["record"]) for row in result.rejected) == [
        (2, "the row has more cells than the header", rows[0]),
        (3, "the row has fewer cells than the header", rows[1]),
        (4, "the time cannot be read", rows[2]),
        (5, "the text is missing", rows[3]),
        (7, "the record is cut short", rows[5]),
    ]


def test_another_encoding_is_named_and_then_read(load_file):
    content = f"date,text\n{T},café\n{T},tea\n"
    assert "--encoding" in load_file(content.encode("cp1252")).reasons[0]
    with pytest.raises(GroundswellError, match="--encoding utf-16"):
        load_file(content.encode("utf-16"))
    for encoding in ("cp1252", "utf-16"):
        assert load_file(content.encode(encoding), encoding=encoding)["text"] == ["café", "tea"]


def test_a_lone_surrogate_keeps_its_post(load, load_file):
    text = "cut \ud83d"
    assert load_file([{"date": T, "text": text}])["text"] == ["cut \ufffd"]
    assert load_file(f"date,text\n{T},{text}\n".encode(errors="surrogatepass"))["text"] == ["cut \ufffd"]
    assert load(pd.DataFrame({"date": [T], "text": [text]}, dtype=object))["text"] == ["cut \ufffd"]


@pytest.mark.parametrize("rounded", ["1.29403E+18", '"1,29403E+18"', "1.29403e18"])
def test_posts_whose_ids_were_rounded_stay_apart(load_file, rounded):
    result = load_file(f"id,date,text\n{rounded},{T},one\n{rounded},{T},two\n7,{T},three\n")
    assert len(set(result["id"])) == 3
    assert result["id"][2] == "7"
    assert "lost digits" in result.notes[0]


def test_ids_that_passed_through_floats(load):
    frame = pd.DataFrame({"id": [1.29403e18, 1.29403e18, 123456789012345.0], "date": T, "text": list("abc")})
    ids = load(frame)["id"]
    assert ids[0] != ids[1]
    assert ids[2] == "123456789012345"


def test_a_missing_id_is_a_lasting_hash_of_the_content(load_file):
    expected = "h" + hashlib.blake2b(b"1710504000000000\x1fann\x1fhello", digest_size=10).hexdigest()
    assert load_file(f"date,user,text\n{T},ann,hello\n")["id"] == [expected]
    other_file = [{"id": 4, "text": "x", "time": T}, {"text": "hello", "time": 1710504000, "author": "ann"}]
    assert load_file(other_file)["id"] == ["4", expected]


def test_entities_are_decoded_once(load):
    texts = ["&amp;lt; &gt;", "a&nbsp;b &#8217;&#x21; &amp;lt;", "?a=1&copy=2 &region; R&D;"]
    result = load(pa.table({"date": [T] * 3, "text": texts}))
    assert result["text"] == ["&lt; >", "a\xa0b \u2019! &lt;", texts[2]]


def test_marks_and_languages(load_file):
    rows = ["TRUE,9,pt-BR", "no,,und", ",NA,in", "0,0,IW", "1,,qme"]
    result = load_file("date,text,is_retweet,reply_to_id,lang\n" + "".join(f"{T},x,{row}\n" for row in rows))
    assert result["is_repost"] == [True, False, None, False, True]
    assert result["is_reply"] == [True, False, False, False, False]
    assert result["language"] == ["pt", None, "id", "he", None]


def test_other_columns_change_nothing(load):
    plain = {"id": ["1"], "created_at": [T], "text": ["x"]}
    others = {"user_lang": ["fr"], "title": ["y"], "date": ["2020-01-01"], "time": ["3:00"], "url": ["z"]}
    assert load(pa.table(others | plain)).content == load(pa.table(plain)).content


def test_mapping_and_keeping_columns(load_file):
    result = load_file(
        f"When,Body EN,Label,source\n{T},hi,7,web\n",
        columns={"created_at": "when", "text": "Body EN"},
        keep=("label", "source"),
    )
    assert (result["text"], result["label"], result["source_kept"]) == (["hi"], ["7"], ["web"])


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (f"date,words\n{T},hi\n", {}, "no column holds the text.*'date', 'words'"),
        ("text,likes\nhi,3\n", {}, "no column holds the time"),
        ("id,text\n12,hi\n", {}, "no column holds the time"),
        ([{"date": T, "words": "hi"}], {}, "no column holds the text"),
        (CLEAN, {"keep": ["lable"]}, "no column 'lable'"),
        (CLEAN, {"columns": {"txet": "text"}}, "not a field"),
        (CLEAN, {"timezone": "Mars"}, "not a time zone"),
        (b"PAR1 and no more", {}, "cut short"),
    ],
)
def test_errors_name_the_cause(load_file, content, settings, message):
    with pytest.raises(GroundswellError, match=message):
        load_file(content, **settings)


def test_times_can_be_optional(load_file):
    result = load_file("text\nhello\n", need_time=False)
    assert (result["text"], result["created_at"]) == (["hello"], [None])


@pytest.mark.parametrize(
    "content",
    [
        "id,text\n" + "1294030000000000001,hello\n" * 30,
        "date,text\n" + "2024-03-15,hello\n" * 30,
        "date,text\n" + "01/02/2024 10:00,hello\n" * 30,
    ],
)
def test_times_that_are_not_needed_raise_no_doubts(load_file, content):
    result = load_file(content, need_time=False)
    assert (result["text"], result.notes) == (["hello"] * 30, [])


RECORDS = [{"date": T, "text": "one"}, {"date": T, "text": "```two```"}]
FENCED = [
    json.dumps(RECORDS),
    json.dumps(RECORDS, indent=2),
    "\n".join(map(json.dumps, RECORDS)),
    f"date,text\n{T},one\n{T},```two```",
]


@pytest.mark.parametrize("content", FENCED)
@pytest.mark.parametrize("fence", ["```json\n{}\n```\n", "\ufeff```\r\n{}\r\n```", "\n~~~ csv\n{}\n~~~\n\n"])
def test_a_markdown_fence_is_not_data(load_file, content, fence):
    result = load_file(fence.format(content))
    assert (result["text"], result.counts) == (["one", "```two```"], {})


@pytest.mark.parametrize("content", FENCED[:2])
@pytest.mark.parametrize("above", ["Here you are, as JSON:\n\n```json\n", "Export of 15 March\n\nPage 1\n"])
def test_text_above_json_is_named_as_the_cause(load_file, content, above):
    with pytest.raises(GroundswellError, match="other text stands above the JSON"):
        load_file(above + content + "\n```\n")


def test_json_in_a_cell_leaves_a_table_a_table(load_file):
    result = load_file(f'date\ttext\n{T}\t"look:\n{{""a"": 1}}"\n')
    assert result["text"] == ['look:\n{"a": 1}']


def test_images_resolve_against_the_files_folder(load, tmp_path):
    images = ["a/b.jpg", "/c.jpg", "https://example.org/d.jpg", None]
    pq.write_table(pa.table({"date": [T] * 4, "text": ["", "b", "c", "d"], "image": images}), tmp_path / "p")
    assert load(tmp_path / "p")["image"] == [str(tmp_path / "a/b.jpg"), *images[1:]]
    assert load(pa.table({"date": [T], "text": ["a"], "image": [b"abc"]}))["image"] == ["data:;base64,YWJj"]


def test_frames_of_every_kind(load):
    times = [NOON.astimezone(timezone(timedelta(hours=2))), NOON.replace(tzinfo=None)]
    frame = pd.DataFrame(
        {
            "created_at": pd.Series(times, dtype=object),
            "id": [1, "b"],
            "text": pd.Categorical(["x", "y"]),
            "user": [{"screen_name": "ann"}, None],
            "langs": [["en", "fr"], []],
            "unused": [object(), 3],
        }
    ).set_index("id")
    result = load(frame)
    assert (result["id"], result["created_at"]) == (["1", "b"], [NOON, NOON])
    assert (result["author"], result["language"]) == (["ann", None], ["en", None])


def test_a_piece_of_a_table_carries_only_its_own_rows(load):
    table = pa.table({"id": range(140_000), "time": [NOON] * 140_000, "text": ["x"] * 140_000})
    result = load(table)
    assert result["position"] == list(range(1, 140_001))
    assert len(pickle.dumps(result.pieces[-1])) < table.nbytes / 10


def test_twint_and_twarc_csv(load_file):
    twint = load_file(
        "id,conversation_id,created_at,date,time,timezone,user_id,username,tweet,reply_to,retweet\n"
        "5,5,2024-03-15 17:30:00 IST,2024-03-15,17:30:00,+0530,9,ann,hi,[{'username': 'ann'}],False\n"
        "6,5,1710504000000,2024-03-15,13:00:00,CET,8,bob,ho,[],True\n"
    )
    assert twint["created_at"] == [NOON, NOON]
    assert (twint["is_reply"], twint["is_repost"]) == ([False, True], [False, True])
    twarc = load_file(
        "id,referenced_tweets.retweeted.id,author_id,retweeted_username,created_at,text,author.username\n"
        f"1,2,3,bob,{T},one\\n#two,ann\n"
    )
    assert (twarc["text"], twarc["author"]) == (["RT @bob: one\n#two"], ["ann"])


def test_statuses_in_a_table_keep_their_privacy(load_file):
    result = load_file(
        f"created_at,content,visibility,sensitive,spoiler_text\n{T},<p>a</p>,public,,\n{T},<p>b</p>,direct,,\n"
    )
    assert (result["text"], result.counts) == (["a"], {"filtered": 1})
