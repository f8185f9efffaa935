"""One time as people and programs spell it. Nothing here depends on the machine's locale or zone."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo

UNREADABLE = "the time cannot be read"
NUMERIC_DATE = r"^(?P<first>\d\d?)[/-](?P<second>\d\d?)[/-]\d\d"  # 01/02/2024: either order

# Prefixes in English, Spanish, Portuguese, French, Italian, German and Dutch.
_MONTHS = (
    *("jan|ene|gen", "fe[bv]", "mar|mrz|mrt|maa", "a[pbv]r", "ma[yig]|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ago|aou", "se[pt]", "o[cktu]t", "nov", "de[cz]|dic"),
)
_MONTH = re.compile(r"(?<![a-z])(?:" + "|".join(f"({names})" for names in _MONTHS) + ")")
_ZONE_HOURS = {
    **{"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2},
    **{"eest": 3, "msk": 3, "wat": 1, "cat": 2, "sast": 2, "eat": 3, "pkt": 5, "wib": 7, "hkt": 8, "sgt": 8},
    **{"jst": 9, "kst": 9, "awst": 8, "acst": 9.5, "acdt": 10.5, "aest": 10, "aedt": 11, "nzst": 12},
    **{"nzdt": 13, "brt": -3, "edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
    **{"akdt": -8, "akst": -9, "hst": -10},
}  # CST, IST and AST are absent: each names zones that are hours apart.
_NUMBER = re.compile(r"(\d{5}|\d{9,19})(\.\d+)?")  # a spreadsheet's days, or a count since 1970
_CLOCK = re.compile(
    r"(?<![\d:+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[ap])\.? ?m\b\.?)?"
    r"(?: ?(?:utc|gmt)? ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?!\d)(?: ?[(\[].*)?"
    r"| ?\(?(?P<zone>[a-z][a-z ]*))?"
)


def parse_time(spelled: str, zone: tzinfo, day_first: bool | None) -> datetime:
    """The instant, or a ValueError whose message is the reason to give the user."""
    try:
        clock, local = _read(_ascii(spelled), day_first)
    except (ValueError, OverflowError):
        raise ValueError(UNREADABLE) from None
    if local.tzinfo:
        return local
    named = (clock["zone"] or "").strip() if clock else ""
    if named in _ZONE_HOURS:
        return local.replace(tzinfo=timezone(timedelta(hours=_ZONE_HOURS[named])))
    return _localise(local, zone, named.upper())


def is_time(spelled: str) -> bool:
    """Whether a cell holds a time as a number or in words, even one whose zone is unknown."""
    try:
        return bool(_NUMBER.fullmatch(spelled) or _read(_ascii(spelled), None))
    except (ValueError, OverflowError):
        return False


def _ascii(spelled: str) -> str:
    return unicodedata.normalize("NFKD", spelled.replace("\u2212", "-")).encode("ascii", "ignore").decode()


def _localise(local: datetime, zone: tzinfo, abbreviation: str) -> datetime:
    """Places a wall-clock time in a zone, which must go by the abbreviation if there is one."""
    readings = [local.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
    instants = {time.astimezone(UTC) for time in readings if abbreviation in ("", time.tzname())}
    if not instants:
        raise ValueError(f"the time zone {abbreviation[:30]} is ambiguous or unknown (give --timezone)")
    if len(instants) > 1:
        raise ValueError(f"the time is skipped or repeated when the clocks change in {zone}")
    return instants.pop()


def _read(text: str, day_first: bool | None) -> tuple[re.Match[str] | None, datetime]:
    if len(text) > 100:
        raise ValueError
    if re.fullmatch(r"\d{8}T\d{4,6}\S*", text):
        return None, datetime.fromisoformat(text)
    text = text.lower()
    clock = _CLOCK.search(text)
    if not clock:
        return None, _date(text, day_first)
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    offset = None
    if clock["sign"]:
        distance = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        offset = timezone(distance if clock["sign"] == "+" else -distance)
    return clock, _date(f"{text[: clock.start()]} {text[clock.end() :]}", day_first).replace(
        hour=hour,
        minute=int(clock["minute"]),
        second=int(clock["second"] or 0),
        microsecond=int((clock["fraction"] or "").ljust(6, "0")[:6]),
        tzinfo=offset,
    )


def _date(text: str, day_first: bool | None) -> datetime:
    numbers = re.findall(r"\d+", text)
    # The last name is the month: "mar" may be a Spanish Tuesday.
    if months := [match.lastindex or 0 for match in _MONTH.finditer(text)]:
        day, year = numbers
        if len(day) == 4:
            day, year = year, day
        month = str(months[-1])
    elif numbers and len(numbers[0]) == 4:
        year, month, day = numbers
    else:
        day, month, year = numbers
        if re.match(NUMERIC_DATE, text):
            if not (int(day) > 12 if day_first is None else day_first):
                day, month = month, day
        elif "." not in text:  # 01.02.2024 has the day first wherever it is written
            raise ValueError
    century = 0 if len(year) > 2 else 2000 if int(year) < 80 else 1900
    return datetime(century + int(year), int(month), int(day))
