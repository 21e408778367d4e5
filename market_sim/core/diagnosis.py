"""What users are told about compiling: that it is happening, and why it failed."""

import logging
import re
from collections.abc import Iterable
from typing import Any, NoReturn

from numba.core import errors, event

from market_sim.core.compile import is_built_in
from market_sim.core.rule import Rule
from market_sim.errors import InputError

STEP_FAULTS = (errors.NumbaError, errors.UnsupportedBytecodeError, IndexError)


def explain_fault(error: BaseException, rules: Iterable[Rule]) -> NoReturn:
    """Raise one of the STEP_FAULTS again: as a short message, if a user's step function may be its cause."""
    suspects = (repr(rule.name) for rule in rules if not is_built_in(type(rule)) and rule.compiles())
    names = " or ".join(dict.fromkeys(suspects))
    if not names:
        raise error
    if isinstance(error, IndexError):
        raise InputError(f"A step function of {names} went outside an array: {error}.") from None
    raise InputError(
        f"Numba cannot compile a step function of {names}: {_gist(str(error))}\n"
        "Step functions and their state may use numbers, NumPy arrays and named tuples of those. "
        "Or remove @step, make it an ordinary method, and use the Mesa engine (--engine mesa)."
    ) from None


def _gist(message: str) -> str:
    lines = [line.strip() for line in re.sub(r"\x1b\[[0-9;]*m", "", message).splitlines() if line.strip()]
    cause = next((line for line in lines if not line.startswith("Failed in")), "unknown cause")
    places = [line for line in lines if line.startswith("File ") and not re.search(r"(market_sim|numba)[/\\]", line)]
    return f"{cause[:200].rstrip('.:')}{f' ({places[0][:-1]})' if places else ''}."


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, event: Any) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("market_sim").info("Compiling. Built-in rules are compiled once, and kept.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
