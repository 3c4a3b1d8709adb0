"""What a cell means as text, as a number and as a time."""

import math
import re
import string
import unicodedata
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
BLANKS = "\t\n\v\f\r \xa0\u202f\u205f\u2060\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200C)))
PLAIN_SHAPES = dict.fromkeys([0xA0, 0x2007, 0x202F, 0x3000], " ") | {
    ord(plain) + 0xFEE0: plain for plain in string.ascii_letters + string.digits
}
NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)", re.I | re.A)


def is_missing(cell):
    return cell is None or cell == ""


def text_of(cell):
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):
        return float_text(cell)
    return str(cell)


def value_of(cell):
    """The text of an id or a category, which is the same for all of its spellings."""
    text = text_of(cell).strip(BLANKS)
    if guarded := re.fullmatch(r'="([^"]*)"', text):
        text = guarded[1].strip(BLANKS)
    text = text.translate(PLAIN_SHAPES)
    if re.fullmatch(r"(0|-?[1-9][0-9]*)\.0", text):
        text = text[:-2]
    return unicodedata.normalize("NFC", text)


def free_text_of(cell):
    return text_of(cell) if text_of(cell).strip(BLANKS) else ""


def float_text(value):
    if math.isnan(value):
        return "NaN"
    if math.isinf(value) or value == 0:
        return repr(value)
    shortest = Decimal(repr(value))
    if 1e-5 <= abs(value) < 1e16:
        return f"{shortest:f}"
    return f"{shortest.normalize():e}"


def is_bad_number(cell):
    return not is_missing(cell) and not NUMBER.fullmatch(text_of(cell))


def number_of(cell):
    """None where the cell is missing, NaN or no number."""
    text = text_of(cell)
    if not NUMBER.fullmatch(text):
        return None
    return None if math.isnan(float(text)) else float(text)


def is_bare_date(cell, pattern):
    if pattern:
        return "%H" not in pattern
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", str(cell)))


def moment_of(cell, pattern=None):
    if pattern:
        return datetime.strptime(str(cell), pattern)
    if isinstance(cell, date):
        return datetime.fromisoformat(cell.isoformat())
    if re.fullmatch(r"-?\d+", str(cell)):
        return EPOCH + timedelta(seconds=int(cell))
    return datetime.fromisoformat(cell)


def day_of_midnight(moment, zone=None):
    """The day, if it is a midnight as written or in the zone."""
    clocks = [moment, moment.astimezone(ZoneInfo(zone))] if zone and moment.tzinfo else [moment]
    return next((clock.date() for clock in clocks if clock.time() == time.min), None)


def time_of(cell, pattern=None, zone=None, moved="none"):
    """Microseconds since 1970, or None. A time without an offset is in the zone, or else UTC.

    `moved` says what stands at the end of its day: "none", "dates" or "midnights"."""
    if is_missing(cell):
        return None
    moment = moment_of(cell, pattern)
    if moved == "midnights" or (moved == "dates" and is_bare_date(cell, pattern)):
        day = day_of_midnight(moment, zone)
        moment = datetime.combine(day, time.max) if day else moment
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(zone) if zone else UTC)
    return (moment - EPOCH) // timedelta(microseconds=1)
