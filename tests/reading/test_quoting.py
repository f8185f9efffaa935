"""Quotation marks in delimited files, written with quoting and without."""

import csv
import io
import itertools
import random

import pytest

T = "2024-03-15T12:00:00Z"
STRAYS = ['"Never closed', 'ends with"', 'a 5" nail', '"Stop" she said', "plain", '"', 'a "" b']


def unquoted(texts, columns, separator="\t", end="\n"):
    rows = [{"id": str(n), "date": T, "text": text, "user": "ann"} for n, text in enumerate(texts)]
    return end.join(map(separator.join, [columns, *([row[name] for name in columns] for row in rows)])) + end


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize("columns", ["date text", "text date", "id date text user"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_two_stray_marks_join_no_rows(load_file, separator, columns, end):
    texts = ["first", '"Never closed', "plain", 'ends with"', "last"]
    result = load_file(unquoted(texts, columns.split(), separator, end))
    assert (result["text"], result["position"], result.counts) == (texts, [2, 3, 4, 5, 6], {})
    assert "read as text" in result.notes[0]


@pytest.mark.parametrize("columns", ["date text", "text date", "text user"])
@pytest.mark.parametrize("last_line_ends", [True, False])
def test_any_two_stray_marks_are_text(load_file, columns, last_line_ends):
    for pair in itertools.product(STRAYS, repeat=2):
        texts = [*pair, "last"]
        content = unquoted(texts, columns.split())
        result = load_file(content if last_line_ends else content[:-1], need_time=False)
        assert (result["text"], result.counts) == (texts, {})


@pytest.mark.parametrize(("header_end", "row_end"), [("\t", ""), ("", "\t")])
def test_spare_separators_hide_no_rows(load_file, header_end, row_end):
    result = load_file(f'date\ttext{header_end}\n{T}\t"one{row_end}\n{T}\ttwo"{row_end}\n')
    assert result["text"] == ['"one', 'two"']


def test_a_mark_that_closes_in_another_column_joins_no_rows(load_file):
    result = load_file(f'date\ttext\tuser\n{T}\t"one\tann\n{T}\ttwo\tbob"\n')
    assert (result["text"], result["author"]) == (['"one', "two"], ["ann", 'bob"'])


def test_a_file_with_stray_marks_keeps_those_around_a_whole_text(load_file):
    texts = ['a 5" nail', '"To be or not to be"']
    result = load_file(unquoted(texts, ["date", "text"]))
    assert (result["text"], result.notes) == (texts, [])


@pytest.mark.parametrize("plain_start", [0, 6000])
def test_a_long_unquoted_file_gives_its_texts_however_it_is_split(load_file, plain_start):
    chance = random.Random(0)
    texts = ["plain " * 8] * plain_start + chance.choices(STRAYS, [1, 1, 1, 1, 50, 1, 1], k=9000)
    texts += ["plain " * 8] * 16_000
    content = unquoted(texts, ["id", "date", "text"])
    whole, split = load_file(content), load_file(content, piece_bytes=50_000)
    assert len(split.pieces) > 1
    assert whole["text"] == split["text"] == [text.strip() for text in texts]


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("columns", ["date text", "text date"])
def test_quoted_lines_stay_one_text_beside_stray_marks(load_file, separator, columns):
    lines = f"Fire{separator} on\nMain St in 2024{separator} again"
    result = load_file(unquoted(['a 5" nail', "plain", f'"{lines}"'], columns.split(), separator))
    assert (result["text"], result.notes) == (['a 5" nail', "plain", lines], [])


def test_a_quoted_file_may_hold_rows_in_a_text_and_says_so(load_file):
    texts = ["one, two", f"the log:\n{T},started"]
    saved = io.StringIO()
    csv.writer(saved).writerows([["date", "text"], *([T, text] for text in texts)])
    result = load_file(saved.getvalue())
    assert result["text"] == texts
    assert "stray quotation mark" in result.notes[0]


def test_commas_without_times_are_too_little_to_go_by(load_file):
    result = load_file('text,label\n"Fire, on\nMain St",1\n', need_time=False)
    assert result["text"] == ["Fire, on\nMain St"]
    assert "stray quotation mark" in result.notes[0]
