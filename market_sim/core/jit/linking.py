"""Numba's compiler, less the work that inlining would throw away. It saves about 40% of the time to compile a round.

Numba optimises every function and makes machine code for it, and then does both again in each of its callers. A round
is inlined five calls deep. So here a function that Python never calls stays as LLVM's intermediate code, and is
optimised only as a part of the function that Python does call.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite.binding import Linkage, create_new_module_pass_manager
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.compiler import Compiler

_WRAPPER_PREFIX = "_ZN7cpython"  # Numba begins with this the name of each wrapper that Python calls


def _mark(function: Any, *attributes: str) -> None:
    for attribute in attributes:
        function.add_function_attribute(attribute)


def _definitions(module: Any) -> Iterator[Any]:
    return (function for function in module.functions if not function.is_declaration)


class _Library(JITCodeLibrary):
    """The code of a function that Python calls."""

    def _optimize_functions(self, module: Any) -> None:
        """As Numba's, less the functions that are only declared, and the wrapper that reads Python's arguments."""
        module.data_layout = self._codegen._data_layout
        for function in _definitions(module):
            if function.name.startswith(_WRAPPER_PREFIX):
                # A wrapper is slow to optimise and gains little, as it spends its time in the interpreter.
                _mark(function, "noinline", "optnone")
                continue
            passes, builder = self._codegen._function_pass_manager()
            passes.run(function, builder)


class _InlinedLibrary(_Library):
    """The code of a function that only compiled code calls. Its callers link to `_shared_module`."""

    def _optimize_final_module(self) -> None:
        module = self._final_module
        if any(variable.name.startswith(RuntimeLinker.PREFIX) for variable in module.global_variables):
            super()._optimize_final_module()  # functions that call each other find each other by their addresses
            return
        self._finalize_dynamic_globals()
        self._shared_module = module.clone()
        for function in _definitions(self._shared_module):
            if function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr  # so that many callers may each hold a copy
        self._drop_functions()

    def _drop_functions(self) -> None:
        """Leave only the variables, whose addresses Numba asks for."""
        for function in _definitions(self._final_module):
            function.linkage = Linkage.internal
        passes = create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())


class _SeldomLibrary(_InlinedLibrary):
    """The code of a function that its callers do not inline. Its loops are neither unrolled nor vectorised."""

    def _optimize_functions(self, module: Any) -> None:
        for function in _definitions(module):
            if function.linkage == Linkage.external:
                _mark(function, "noinline", "optsize")
        super()._optimize_functions(module)


class Pipeline(Compiler):
    """Numba's pipeline, with one of the libraries above."""

    def __init__(self, typing: Any, target: Any, _: Any, arguments: Any, returns: Any, flags: Any, locals: Any) -> None:
        kind = _Library
        if flags.no_cpython_wrapper:
            kind = _InlinedLibrary if flags.forceinline else _SeldomLibrary
        library = kind(target.codegen(), "market_sim")
        library.enable_object_caching()
        super().__init__(typing, target, library, arguments, returns, flags, locals)
