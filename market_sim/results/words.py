"""Small turns of phrase."""

from collections.abc import Iterable


def in_a_list(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
