"""Numbers, lists and names, as results show them."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any


def number(value: float, sign: str = "") -> str:
    """Four significant digits, with no exponent for everyday sizes."""
    if math.isnan(value):
        return "–"
    if value == 0:
        return "0"
    return f"{value:{sign},.0f}" if 1000 <= abs(value) < 1e15 else f"{value:{sign}.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float, sign: str = "") -> str:
    return "–" if math.isnan(share) else f"{share:{sign}z.1%}"


def printable(text: str) -> str:
    """Show control characters, so that no name can steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def signed(change: float) -> str:
    return number(change, "+")


def interval(low: float, high: float, sign: str = "") -> str:
    """Nothing, where there is no spread to show."""
    return "" if math.isnan(low) or low == high else f"[{number(low, sign)}, {number(high, sign)}]"


def in_a_list(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def title_of(entry: Mapping[str, Any]) -> str:
    """What the tables call a mechanism of a saved scenario."""
    return str(entry.get("label") or entry["name"])
