"""Finds the dates and times of day in a text."""

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from llmdrift.answers.statements import Mention

_LANGUAGES = "ar cs da de el es fi fr hi id it nb nl pl pt ro ru sv tr uk en"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º|\.)?"
_YEAR = r"(?:,? (?:de |of )?(?P<year>\d{4}))"
NUMERIC = re.compile(
    r"(?<![\d./-])(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)"
    r"(?![-./]?\d)"
)
"""A date whose day may come first or second."""
_TIME = re.compile(
    r"(?<![\d:.+])(?P<hour>\d\d?)(?:(?:[:h時时点]|\.(?=\d\d ?(?:uhr|[ap]\.?m\b)))(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d))?(?![:.]?\d)|h\b|[時点]半?|(?= ?(?:[ap]\.?m\b|uhr|o'clock)))"
    r"(?: ?(?P<half>[ap])\.?m\b)?|\b(?:12 )?(?P<named>noon|midnight)\b"
)
_ZONE = re.compile(
    r"\.? \(?((?:UTC|GMT)(?:[-+]\d\d?(?::\d\d)?)?|[ECMP][SD]?T|[A-Z]{1,2}[SD]T|[CEW]ET)\b\)?"
)
_LATE_BEFORE = ("下午", "晚上", "午後")
_LATE_AFTER = (" in the afternoon", " in the evening")


class Moment(NamedTuple):
    """The parts that a text gives."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    time: dt.time | None = None
    zone: str | None = None

    def __str__(self) -> str:
        parts = (f"{part:02}" for part in self[:3] if part is not None)
        clock = (
            self.time.isoformat("seconds" if self.time.second else "minutes") if self.time else ""
        )
        return f"{'-'.join(parts)} {clock}".strip()


@cache
def _months() -> dict[str, int]:
    """By their names in full, and by their abbreviations in English."""
    from babel.dates import get_month_names

    names = [get_month_names("abbreviated", locale="en"), {9: "sept"}]
    names += [get_month_names("wide", locale=language) for language in _LANGUAGES.split()]
    return {name.lower(): month for table in names for month, name in table.items()}


@cache
def _patterns() -> list[re.Pattern[str]]:
    month = rf"(?P<month>{'|'.join(sorted(_months(), key=len, reverse=True))})(?![a-z])\.?"
    patterns = (
        r"(?<![\d./-])(?P<year>\d{4})(?:[-/.]|[年년] ?)(?P<month>\d\d?)(?:[-/.]|[月월] ?)"
        r"(?P<day>\d\d?)(?!\d)[日号일]?",
        NUMERIC.pattern,
        rf"(?<![\d:]){_DAY}(?: of | de |[ -]){month}"
        rf"(?:(?:,? (?:de )?|-)(?P<year>\d{{4}}|(?<=-)\d\d))?",
        rf"\b(?=\w+\.? (?:the )?\d){month} (?:the )?{_DAY}(?![\d:]){_YEAR}?",
        rf"\b(?=\w+\W+(?:\w\w )?\d{{4}}){month}{_YEAR}",
        r"(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日号일]",
    )
    return [re.compile(pattern) for pattern in patterns]


def without_stops(text: str) -> str:
    """The stops in "17. März" and "Mar. 17" end no sentence."""

    def plain(found: re.Match[str]) -> str:
        return (
            found[0].replace(".", "") if (found[1] or found[2]).lower() in _months() else found[0]
        )

    return re.sub(r"\b\d\d?\. (?=(\w{3,12}))|\b([A-Za-z]{3,4})\.(?= \d)", plain, text)


def find_moments(text: str, day_first: bool) -> list[Mention]:
    """In order. A time that stands beside a date is part of it."""
    lowered = text.lower()
    moments: list[Mention] = []
    for found in sorted(
        [*_dates(lowered, day_first), *_times(text, lowered)], key=lambda m: m.start
    ):
        last = moments[-1] if moments else None
        if last and found.start < last.end:
            continue
        if (
            last
            and last.unit != found.unit
            and re.fullmatch(r"t|,? ?(?:\w{1,3} ){0,2}", lowered[last.end : found.start])
        ):
            on, at = (last, found) if found.unit == "time" else (found, last)
            last.value, last.end = Moment(*on.value[:3], *at.value[3:]), found.end
            last.answer = str(last.value)
        else:
            moments.append(found)
    return moments


def _dates(lowered: str, day_first: bool) -> Iterator[Mention]:
    for found in (found for pattern in _patterns() for found in pattern.finditer(lowered)):
        parts = found.groupdict()
        if "mark" in parts:
            first, second = int(found["first"]), int(found["second"])
            swaps = second <= 12 and (first > 12 or day_first or found["mark"] == ".")
            parts["month"], parts["day"] = map(str, (second, first) if swaps else (first, second))
        year, day = (int(part) if (part := parts.get(name)) else None for name in ("year", "day"))
        month = _months().get(parts["month"]) or int(parts["month"])
        if year is not None and year < 100:
            year += 2000 if year < 69 else 1900
        with suppress(ValueError):
            dt.date(year or 2000, month, 1 if day is None else day)
            moment = Moment(year, month, day)
            end = found.end() - found[0].endswith(".")
            yield Mention(str(moment), found.start(), end, value=moment, unit="date")


def _times(text: str, lowered: str) -> Iterator[Mention]:
    for found in _TIME.finditer(lowered):
        hour = int(found["hour"] or 12 * (found["named"] == "noon"))
        minute = int(found["minute"] or 30 * found[0].endswith("半"))
        is_late = lowered.endswith(_LATE_BEFORE, 0, found.start()) and hour < 12
        is_late = is_late or found["half"] == "p" or lowered.startswith(_LATE_AFTER, found.end())
        if (found["half"] or is_late) and hour <= 12:
            hour = hour % 12 + 12 * is_late
        with suppress(ValueError):
            clock = dt.time(hour, minute, int(found["second"] or 0))
            zone = _ZONE.match(text, found.end())
            moment = Moment(time=clock, zone=zone[1].replace("GMT", "UTC") if zone else None)
            end = (zone or found).end()
            yield Mention(str(moment), found.start(), end, value=moment, unit="time")
