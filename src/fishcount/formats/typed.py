"""Durations, dates, angles and lists as people type them into a table."""

import re
from datetime import datetime

from dateutil import parser

from fishcount.formats.sheet import Sheet

_NUMBER = r"\d+(?:[.,]\d+)?"
_UNITS = {"h": 3600, "m": 60, "s": 1}
_NUMERIC_DATE = re.compile(r"(\d{1,2})([/.\-])(\d{1,2})\2(\d{2}|\d{4})\b")
_SHEET_EPOCH = r"^(?:1899-12-3[01]|1900-01-00|1904-01-01)[ T]"
"""A spreadsheet stores a bare time as one on its first day."""


def seconds(sheet: Sheet, column: str, unit_s: float = 1) -> list[float | None]:
    """Numbers in the column's unit, or 12:30 (minutes and seconds), 1:02:30, "5 min" and "1 h 30 min"."""
    texts = sheet.text(column).str.replace(_SHEET_EPOCH, "")
    is_spelt = texts.str.contains(r"(?i):|\d\s*[hms]").fill_null(False)
    plain = iter(sheet.where(~is_spelt).numbers(column) * unit_s)
    values = [_spelt_seconds(text) if spelt else next(plain) for text, spelt in zip(texts, is_spelt, strict=True)]
    for row, value in enumerate(values):
        if (is_spelt[row] and value is None) or (value or 0) < 0:
            sheet.fail(row, column, "is not a time such as 90, 1:30 or 0:01:30")
    return values


def _spelt_seconds(text: str) -> float | None:
    if re.fullmatch(rf"(\d+:){{1,2}}{_NUMBER}", text):
        return sum(_float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
    term = rf"({_NUMBER})\s*(h(?:ou)?r?|m(?:in(?:ute)?)?|s(?:ec(?:ond)?)?)s?\.?\s*"
    if re.fullmatch(f"(?:{term})+", text.lower()) and "ms" not in text.lower():
        return sum(_float(number) * _UNITS[unit[0]] for number, unit in re.findall(term, text.lower()))
    return None


def degrees(sheet: Sheet, column: str, limit: int) -> list[float | None]:
    """Decimal degrees, or degrees with minutes and seconds, with a sign or a compass letter."""
    texts = sheet.text(column)
    values: list[float | None] = []
    for row, text in enumerate(texts):
        if sheet.is_blank(text):
            values.append(None)
            continue
        letters = "NS" if limit == 90 else "EW"
        shape = rf"[{letters}]?\s*[+\-\u2212]?(?:{_NUMBER}(?:[°º'\"\u2019\u201d\u2032\u2033:\s]+|\b|(?=[{letters}]))){{1,3}}[{letters}]?"
        parts = [_float(part) for part in re.findall(_NUMBER, text)]
        value = sum(part / 60**place for place, part in enumerate(parts))
        if not re.fullmatch(shape, text.upper()) or value > limit or max(parts[1:], default=0) >= 60:
            sheet.fail(row, column, f"is not an angle within {limit} degrees")
        values.append(-value if re.search("[-\u2212SW]", text.upper()) else value)
    return values


def moments(sheet: Sheet, column: str, time_column: str | None = None) -> list[str | None]:
    """Dates, with their time if any, in ISO 8601. Whether 03/04 is in March must show from the column's other dates."""
    texts = [None if sheet.is_blank(text) else text for text in sheet.text(column)]
    numeric = {row: match for row, text in enumerate(texts) if (match := _NUMERIC_DATE.search(text or ""))}
    numeric = {row: match for row, match in numeric.items() if not re.match(r"\d{4}", texts[row] or "")}
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in numeric.values())
    month_first = any(int(match[3]) > 12 for match in numeric.values())
    for row, match in numeric.items():
        if day_first == month_first and max(int(match[1]), int(match[3])) <= 12 and int(match[1]) != int(match[3]):
            sheet.fail(row, column, "could have the day or the month first; write it as 2024-03-25")
    times = sheet.text(time_column or "").str.replace(_SHEET_EPOCH, "")
    values = []
    for row, (text, time) in enumerate(zip(texts, times, strict=True)):
        if text and not sheet.is_blank(time):
            text = text.removesuffix(" 00:00:00") + " " + re.sub(r"^(\d{1,2})[.h]?(\d\d)$", r"\1:\2", time)
        values.append(text and _iso(text, day_first and row in numeric))
        if text and not values[-1]:
            sheet.fail(row, column, "is not a date such as 2024-03-25 14:30")
    return values


def _iso(text: str, day_first: bool) -> str | None:
    # dateutil reads "UTC+8" as eight hours behind, as POSIX does and people do not.
    text = re.sub(r"(?i)\s*(?:UTC|GMT)\s*(?=[+-])", " ", text)
    try:
        # What the text leaves out comes from the default, so two defaults show what that is.
        one, other = (
            parser.parse(text, default=datetime(year, month, month, month), dayfirst=day_first, tzinfos=_offset_only)
            for year, month in ((2000, 1), (2004, 3))
        )
    except (ValueError, OverflowError):
        return None
    if one.date() != other.date():
        return None
    return one.isoformat(timespec="seconds") if one == other else one.date().isoformat()


def _offset_only(name: str | None, offset: int | None) -> int | None:
    """Names such as CST mean several zones, so only an offset counts."""
    return offset


def numbers_in(text: str) -> list[float] | None:
    """Numbers parted by spaces, or else by commas."""
    text = re.sub(r"[()\[\]]", " ", text).strip(" ,")
    parts = re.split(r",?\s+", text)
    for pieces in (parts, re.split(r"[,\s]+", text)):
        if len(pieces) == 4 and all(re.fullmatch(rf"-?{_NUMBER}", piece) for piece in pieces):
            return list(map(_float, pieces))
    return None


def items_in(text: str | None, separators: str = ";|\n") -> list[str]:
    return [item.strip() for item in re.split(f"[{separators}]", text or "") if item.strip()]


def _float(text: str) -> float:
    return float(text.replace(",", "."))
