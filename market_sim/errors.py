"""What a user is told: notices, and the errors that they can cause and mend."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches

notices = logging.getLogger("market_sim")


class InputError(ValueError):
    """Bad input. The message names the cause and the place; a command prints it and exits with 2.

    Example:
        try:
            ms.run({"winners": 0})
        except ms.InputError as error:
            print(error)
    """


class EndlessRun(InputError):
    """So little is being paid that the budget would never end the run."""


class Cancelled(Exception):
    """The job was stopped before it ended.

    Example:
        stop = threading.Event()
        threading.Timer(1, stop.set).start()
        ms.audit(cancel=stop)  # raises it after a second
    """


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known word, or lists them when none is near."""
    choices = list(known)
    nearest = get_close_matches(word.lower(), choices, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices[:30])}{', ...' if len(choices) > 30 else ''}."
