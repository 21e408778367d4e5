"""Handing a NumPy generator to compiled code, by the addresses of its state and its functions.

Numba's own way runs Python in the middle of each call, and crashes the process if Ctrl-C arrives just then.
"""

import ctypes
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core.cgutils import create_struct_proxy
from numba.extending import intrinsic

_GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")


class Addresses(NamedTuple):
    """The fields have the names that Numba gives them. They are valid for as long as the generator lives."""

    state: int
    fnptr_next_uint64: int
    fnptr_next_uint32: int
    fnptr_next_double: int


def addresses_of(rng: np.random.Generator) -> Addresses:
    """What compiled code takes in place of this generator."""
    interface = rng.bit_generator.ctypes
    functions = interface.next_uint64, interface.next_uint32, interface.next_double
    return Addresses(interface.state_address, *(ctypes.cast(each, ctypes.c_void_p).value or 0 for each in functions))


@intrinsic
def generator_at(typing: Any, addresses: Any) -> Any:
    """In compiled code, the generator that has these addresses."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        generator = create_struct_proxy(_GENERATOR)(context, builder)
        bits = create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))(context, builder)
        for position, name in enumerate(Addresses._fields):
            setattr(bits, name, builder.extract_value(values[0], position))
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return _GENERATOR(addresses), lower
