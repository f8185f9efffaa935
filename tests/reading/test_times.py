from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from groundswell.formats.errors import GroundswellError

INSTANT = datetime(2018, 10, 16, 20, 19, tzinfo=UTC)


@pytest.fixture
def times(load):
    return lambda values, **settings: load(
        pa.table({"time": values, "text": ["x"] * len(values)}), **settings
    )


@pytest.mark.parametrize(
    "spelled",
    [
        *("2018-10-16T20:19:00Z", "2018-10-16 20:19", "2018-10-16T20:19:00.0000000Z", "20181016T201900Z"),
        *("2018-10-17T01:49:00+05:30", "2018-10-16 13:19:00 -0700", "2018-10-16 22:19:00+02"),
        *("Tue Oct 16 20:19:00 +0000 2018", "mar oct 16 20:19:00 +0000 2018", "Tue Oct 16 13:19:00 PDT 2018"),
        *("Tue, 16 Oct 2018 20:19:00 GMT", "2018-10-16 22:19:00 CEST", "October 16, 2018 at 8:19 PM"),
        *("Tue Oct 16 2018 22:19:00 GMT+0200 (Central European Summer Time)", "8:19 PM - 16 Oct 2018"),
        *("16 de octubre de 2018, 20:19", "16-Oct-18 20:19", "2018/10/16 20:19", "16.10.2018 20:19"),
        *("16/10/2018 20:19", "10/16/18 8:19 pm", " 2018-10-16 20:19:00 UTC ", "Oct 16, 2018 · 8:19 PM UTC"),
        *("1539721140", "1539721140000", "1539721140.0", "43389.8465277778"),
        *(1539721140, 1539721140000, 1539721140000000, 1539721140000000000, 1539721140.0),
        INSTANT.replace(tzinfo=None),
    ],
)
def test_every_spelling_is_the_same_instant(times, spelled):
    assert times([spelled])["created_at"] == [INSTANT]


def test_spellings_may_be_mixed_and_one_bad_value_spoils_no_other(times):
    result = times(["2018-02-30T00:00:00Z", "2018-10-16T20:19:00.1234567Z", "1539721140", None, "12"])
    assert result["created_at"] == [INSTANT + timedelta(microseconds=123456), INSTANT]
    assert result.reasons == ["the time cannot be read", "the time is missing", "the time cannot be read"]


@pytest.mark.parametrize(
    "stray", ["0001-01-01T00:00:00Z", "1970-01-01 00:00:00", "2099-01-01 00:00", "9999-12-31T23:59Z"]
)
def test_placeholder_times_are_rejected(times, stray):
    assert times([stray]).reasons == ["the time is before 1980 or in the future"]


def test_the_zone_applies_only_to_times_without_one(times):
    spelled = ["2018-10-16 22:19", "16.10.2018 22:19", "2018-10-16T20:19Z", "1539721140"]
    assert times(spelled, timezone="Europe/Madrid")["created_at"] == [INSTANT] * 4
    assert times([datetime(2018, 10, 16, 22, 19)], timezone="Europe/Madrid")["created_at"] == [INSTANT]
    assert "clocks change" in times(["2018-10-28 02:30"], timezone="Europe/Madrid").reasons[0]


def test_an_ambiguous_abbreviation_needs_the_zone(times):
    assert "CST is ambiguous" in times(["2018-10-17 04:19 CST"]).reasons[0]
    assert times(["2018-10-17 04:19 CST"], timezone="Asia/Shanghai")["created_at"] == [INSTANT]


def test_the_order_of_day_and_month_is_shown_or_given_but_never_guessed(times):
    def month(values, **settings):
        return times(values, **settings)["created_at"][0].month

    assert month(["01/02/2024 10:00", "13/02/2024 10:00"]) == month(["01/02/2024 10:00"], day_first=True) == 2
    assert (
        month(["01/02/2024 10:00", "01/13/2024 10:00"]) == month(["01/02/2024 10:00"], day_first=False) == 1
    )
    for values in (["01/02/2024 10:00"], ["13/01/2024 10:00", "01/13/2024 10:00"]):
        with pytest.raises(GroundswellError, match="--day-first"):
            times(values)


@pytest.mark.parametrize("piece_bytes", [100_000, 10_000_000])
def test_a_files_last_date_settles_its_first(load_file, piece_bytes):
    content = "date,text\n" + f"01/02/2024 10:00,{'x' * 100}\n" * 8000 + "13/02/2024 10:00,last\n"
    result = load_file(content, piece_bytes=piece_bytes)
    assert [time.month for time in result["created_at"]] == [2] * 8001


def test_a_date_and_a_time_in_two_columns(load_file):
    result = load_file("Date,Time,text\n2018-10-16,20:19,a\n2018-10-16 00:00:00,8:19 PM,b\n2018-10-16,,c\n")
    assert (result["created_at"], result.reasons) == ([INSTANT] * 2, ["the time is missing"])


def test_the_time_inside_a_twitter_id(load_file):
    result = load_file("id,text\n1050118621198921728,from Twitter's data dictionary\n")
    assert result["created_at"][0].replace(microsecond=0) == datetime(2018, 10, 10, 20, 19, 24, tzinfo=UTC)
    assert "Twitter ids" in result.notes[0]


def test_dates_without_a_time_of_day_are_pointed_out(times):
    assert "no time of day" in times(["2018-10-16"] * 30).notes[0]
