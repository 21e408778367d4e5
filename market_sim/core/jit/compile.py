"""The ways to compile a function.

| Decorator   | For                                           | Indices checked | May allocate |
|-------------|-----------------------------------------------|-----------------|--------------|
| `step`      | A rule's code, as users write it              | yes             | yes          |
| `kernel`    | The package's own code                        | no              | if it asks   |
| `seldom`    | A kernel that few rounds call                 | no              | no           |
| `both_ways` | A helper that Python runs as Python           | no              | no           |
| `composed`  | A closure over hooks, which may be Python     | no              | no           |
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from types import CellType, FunctionType
from typing import Any, TypeVar, cast, overload

import numba
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, is_jitted, register_jitable

from market_sim.core.jit.cache import Compiled
from market_sim.core.jit.digest import closed_over

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON = {"nogil": True, "forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Without Numba's runtime (NRT) nothing can allocate, and no array is reference-counted in the hot loop.
_BARE = _COMMON | {"_nrt": False}


def _compile(function: Function, options: dict[str, Any]) -> Function:
    if not isinstance(function, FunctionType):
        raise TypeError(f"only a plain function can be compiled, not a {type(function).__name__}")
    return cast(Function, Compiled(function, targetoptions={"nopython": True, **options}))


def step(function: Function) -> Function:
    """Mark a step, which Numba compiles: a mechanism's, a strategy's or a world's, or a helper that one calls.

    It may use numbers, NumPy arrays, its options on `self`, its state, and other steps. Its indices are checked.
    It is compiled once, and kept on disk until it changes, or any value that it reads does.

    Args:
        function: The method or helper.

    Example:
        @ms.step
        def clear(self, view, state, award):
            return ms.top_k(view, state.estimates, award)
    """
    return _compile(function, _COMMON | {"_nrt": True, "boundscheck": True})


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = False) -> Any:
    """Compile one of the package's own functions, without checks.

    Args:
        function: The function, if this is used as a bare decorator.
        allocates: Whether it makes arrays. If not it counts no references, and must return no array to a step.
    """
    if function is None:
        return partial(kernel, allocates=allocates)
    return _compile(function, _COMMON | {"_nrt": allocates})


def seldom(function: Function) -> Function:
    """As `kernel`, for a function that few rounds call. It is compiled for size, which takes less time."""
    return _compile(function, _BARE | {"forceinline": False})


def both_ways(function: Function) -> Function:
    """Compiled when compiled code calls it, and Python for Python: a kernel cannot hand back arrays or ranges."""
    vars(function)["is_compiled_with_caller"] = True  # which tells `digest` to read its code
    return cast(Function, register_jitable(**_BARE, no_cpython_wrapper=True)(function))


def composed(function: Function, *, inline: bool = True) -> Function:
    """Compile a closure if all the functions that it closes over are compiled, and else leave it in Python.

    Args:
        function: A closure over hooks or phases.
        inline: Whether to compile it as a part of its caller, which saves the time of compiling it apart.
    """
    if not all(is_compiled(value) for _, value in closed_over(function) if callable(value)):
        return in_python(function)
    return _compile(function, _BARE | {"inline": "always" if inline else "never"})


@intrinsic
def nothing(context: Any, *arguments: Any) -> Any:
    """Stands in for an absent hook, and costs nothing."""
    signature = numba.types.none(numba.types.StarArgTuple.from_types(arguments))
    return signature, lambda context, *_: context.get_dummy_value()


def is_compiled(function: Any) -> bool:
    """Whether compiled code can call it."""
    return bool(is_jitted(function)) or function is nothing


def is_step(function: Any) -> bool:
    """Whether `step` made it. The package's own kernels are compiled, but are not steps."""
    return bool(is_jitted(function) and function.targetoptions.get("boundscheck"))


def rebound(function: Any, values: Mapping[str, Any]) -> Any:
    """A copy of a Python function, in which some globals or closed-over names have other `values`."""
    code = function.__code__
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(CellType(values[name]) if name in values else cell for name, cell in cells.items())
    return FunctionType(code, function.__globals__ | dict(values), None, function.__defaults__, closure)


def _replacing(function: Any, applies: Callable[[Any], bool], replace: Callable[[Any], Any]) -> Any:
    """A copy of a Python function, with `replace` done to each value that it reads and to which that `applies`."""
    code = function.__code__
    read = {name: function.__globals__.get(name) for name in code.co_names} | dict(closed_over(function))
    return rebound(function, {name: replace(value) for name, value in read.items() if applies(value)})


@cache
def unchecked(shipped_step: Any) -> Any:
    """A step that ships with the package as a kernel, and so too the steps that it calls."""
    return kernel(_replacing(shipped_step.py_func, is_step, unchecked))


def interpreted(users_step: Any) -> Any:
    """A step as plain Python, whose errors have line numbers, and so too the steps that it calls."""
    return _replacing(users_step.py_func, is_step, interpreted)


def in_python(function: Function) -> Function:
    """A Python function that calls its kernels through `for_python`, and so must always give them the same types."""
    return cast(Function, _replacing(function, is_compiled, for_python))


def for_python(function: Function) -> Function:
    """For a compiled function that Python calls often, and always with the same types: look them up only once.

    Working out the types of a market's arrays takes several times as long as a round.
    """
    if function is nothing:
        return cast(Function, lambda *arguments: None)
    if not is_jitted(function):
        return function
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = cast(Any, function).compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)


def type_attributes(kind: type, resolve: Callable[[Any, str], Any]) -> None:
    """Tell Numba that the attributes of one of our types have the types that `resolve` gives."""
    members = {"key": kind, "generic_resolve": staticmethod(resolve)}
    infer_getattr(type(f"{kind.__name__}Attributes", (AttributeTemplate,), members))


def attribute_to_unbox(boxer: Any, source: Any, name: str) -> Any:
    """Emit code that gets an argument's attribute, and gives up the call if that raises, as a signal's handler may."""
    attribute = boxer.pyapi.object_getattr_string(source, name)
    null = boxer.pyapi.get_null_object()
    with boxer.builder.if_then(boxer.builder.icmp_unsigned("==", attribute, null), likely=False):
        boxer.builder.ret(null)
    return attribute
