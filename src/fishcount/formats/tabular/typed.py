"""Durations, dates, angles and lists as people type them into a table."""

import re
from datetime import datetime

from dateutil import parser

from fishcount.formats.tabular.grid import is_zip
from fishcount.formats.tabular.sheet import Sheet

NO = ["no", "n", "false", "0"]
_NUMBER = r"\d+(?:[.,]\d+)?"
_UNITS = {"h": 3600, "m": 60, "s": 1}
_MIDNIGHT = " 00:00:00"
_TIME_OF_DAY = r"(?i)[ T]\d\d?:\d\d(:\d\d)?( ?[ap]m)?$"
_NUMERIC_DATE = re.compile(r"(?<!\d)(\d{1,2})([/.\-])(\d{1,2})\2(\d{2}|\d{4})\b")
_MAX_SECONDS = 1e9
_SHEET_EPOCH = r"^(?:1899-12-3[01]|1900-01-00|1904-01-01)[ T]"
"""A spreadsheet stores a bare time as one on its first day."""


def seconds(sheet: Sheet, column: str, unit_s: float | None, is_clock: bool = False) -> list[float | None]:
    """Numbers in the column's unit, or 12:30 (minutes and seconds), 1:02:30, "5 min" and "1 h 30 min".

    Without a unit, a bare number could be minutes or seconds. So could 1:05, unless the column also has such as 65:00,
    or its header says that it is a clock of minutes and seconds.
    """
    texts = sheet.text(column).str.replace(_SHEET_EPOCH, "")
    is_spelt = texts.str.contains(r"(?i):|\d\s*[hms]").fill_null(False)
    plain = iter(sheet.where(~is_spelt).numbers(column) * (unit_s or 1))
    values = [_spelt_seconds(text) if spelt else next(plain) for text, spelt in zip(texts, is_spelt, strict=True)]
    has_minutes_first = is_clock or texts.str.contains(r":.*:|^(2[4-9]|[3-9]\d|\d{3,}):").any()
    name = column.removesuffix("_clock")
    for row, (text, value) in enumerate(zip(texts, values, strict=True)):
        if (is_spelt[row] and value is None) or not 0 <= (value or 0) < _MAX_SECONDS:
            sheet.fail(row, column, "is not a time such as 90, 1:30 or 0:01:30")
        if value and not unit_s and (not is_spelt[row] or (":" in text and not has_minutes_first)):
            sheet.fail(row, column, f"has no clear unit; call the column {name}_s or {name}_min, or write 0:05:00")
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
    letter = "[NS]" if limit == 90 else "[EW]"
    part = rf"{_NUMBER}(?:[°º˚'\"\u2019\u201d\u2032\u2033:\s]+|$|(?={letter}))"
    shape = rf"{letter}?\s*[+\-\u2212]?(?:{part}){{1,3}}{letter}?"
    values: list[float | None] = []
    for row, text in enumerate(sheet.text(column).str.to_uppercase()):
        if text is None:
            values.append(None)
            continue
        if re.fullmatch(r"-?\d(\.\d+)?E[+-]\d\d?", text):
            text = f"{float(text):.9f}"
        parts = [_float(part) for part in re.findall(_NUMBER, text)[:4]]
        value = sum(part / 60**place for place, part in enumerate(parts))
        is_sound = all(part < 60 for part in parts[1:]) and all(part.is_integer() for part in parts[:-1])
        if not re.fullmatch(shape, text[:100]) or value > limit or not is_sound:
            sheet.fail(row, column, f"is not an angle within {limit} degrees")
        if re.search("[-\u2212]", text) and re.search("[NE]", text):
            sheet.fail(row, column, "has a minus sign against its compass letter")
        values.append(-value if re.search("[-\u2212SW]", text) else value)
    return values


def moments(sheet: Sheet, column: str, time_column: str | None = None) -> list[str | None]:
    """Dates, with their time if any, in ISO 8601. Whether 03/04 is in March must show from the column's other dates."""
    texts = sheet.text(column).to_list()
    if is_zip(sheet.path) and all(text.endswith(_MIDNIGHT) for text in texts if text and ":" in text):
        # A workbook stores a date without a time as its midnight.
        texts = [text and text.removesuffix(_MIDNIGHT) for text in texts]
    numeric = {row: match for row, text in enumerate(texts) if (match := _NUMERIC_DATE.search(text or ""))}
    day_first = any(int(match[1]) > 12 or (match[2] == "." and int(match[3]) <= 12) for match in numeric.values())
    month_first = any(int(match[3]) > 12 for match in numeric.values())
    for row, match in numeric.items():
        if day_first == month_first and max(int(match[1]), int(match[3])) <= 12 and int(match[1]) != int(match[3]):
            sheet.fail(row, column, "could have the day or the month first; write it as 2024-03-25")
        if match[2] == "-" and len(match[4]) == 2:
            sheet.fail(row, column, "could have the year first or last; write it as 2024-03-25")
    values = []
    for row, (text, time) in enumerate(zip(texts, sheet.text(time_column or ""), strict=True)):
        if text and time:
            time = re.sub(r"^(\d{1,2})[.h]?(\d\d)$", r"\1:\2", re.sub(_SHEET_EPOCH, "", time))
            if not re.match(r"(?i)\d\d?(:\d\d|\s*[ap]\.?m)", time):
                sheet.fail(row, time_column or "", "is not a time of day such as 14:30")
            text = f"{re.sub(_TIME_OF_DAY, '', text)} {time}"
        values.append(text and _iso(text, day_first and row in numeric))
        if text and not values[-1]:
            sheet.fail(row, column, "is not a date such as 2024-03-25 14:30")
    return values


def holds_dates(sheet: Sheet, column: str) -> bool:
    """Rather than times of day alone."""
    texts = sheet.text(column).str.replace(_SHEET_EPOCH, "")
    return bool(texts.str.contains(r"\d[/.\-]\w+[/.\-]\d|\d{4}\b.*:").any())


def _iso(text: str, day_first: bool) -> str | None:
    # dateutil reads "UTC+8" as eight hours behind, as POSIX does and people do not.
    text = re.sub(r"(?i)\s*(?:UTC|GMT)\s*(?=[+-])", " ", text)
    if text.isdigit() and len(text) not in (8, 12, 14):
        return None  # Such as a spreadsheet's count of days, which dateutil would cut into a date.
    try:
        # What the text leaves out comes from the default, so two defaults show what that is.
        one, other = (
            parser.parse(
                text[:200], default=datetime(year, month, month, month), dayfirst=day_first, tzinfos=_offset_only
            )
            for year, month in ((2000, 1), (2004, 3))
        )
        one.utcoffset()  # Refuses one of a day or more.
    except ValueError, OverflowError:
        return None
    if one.date() != other.date() or one.year < 1950:
        return None
    return one.isoformat(timespec="seconds") if one == other else one.date().isoformat()


def _offset_only(name: str | None, offset: int | None) -> int | None:
    """Names such as CST mean several zones, so only an offset counts."""
    return offset


def numbers_in(text: str) -> list[float] | None:
    """Numbers separated by spaces, or else by commas."""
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
