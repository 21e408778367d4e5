"""Values by name, as a rule's `self` and its state hold them, in Python and in compiled code alike."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any, Self

import numba
import numpy as np
from numba import types
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload_method,
    register_model,
    type_callable,
    unbox,
)

from market_sim.core.jit.compile import attribute_to_unbox, type_attributes
from market_sim.core.jit.digest import Unsure, digest

_NUMBERS = frozenset({int, float, np.int64, np.float64})  # which `read_only` skips, for speed
_SINGLE = (bool, int, float, str, np.generic)
_SHORTEST_TEXT = 32  # so that a text option seldom changes the compiled type
_types: dict[Any, Any] = {}


class Named(dict[str, Any]):
    """The state of a rule in plain Python: a dict whose entries are attributes too."""

    def __init__(self, entries: Mapping[str, Any] | None = None) -> None:
        super().__init__(entries or {})
        self.__dict__ = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Named, (), None, None, iter(dict.items(self))


def as_record(values: Mapping[str, Any]) -> Any:
    """A NumPy record of numbers, flags, texts and small arrays."""
    arrays = {name: np.asarray(value) for name, value in {"_": False, **values}.items()}  # no record can be empty
    layout = [(name, _roomy_dtype(array), array.shape) for name, array in arrays.items()]
    return np.array([tuple(arrays.values())], np.dtype(layout, align=True))[0]


def _roomy_dtype(array: Any) -> Any:
    return np.promote_types(array.dtype, f"U{_SHORTEST_TEXT}") if array.dtype.kind == "U" else array.dtype


def type_of(value: Any) -> Any:
    """Numba's type for a value. Working it out takes longer than a short run, so it is done once for each form."""
    try:
        form = _form(value)
    except TypeError:
        return numba.typeof(value)
    if form not in _types:
        _types[form] = numba.typeof(value)
    return _types[form]


def _form(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_form, value)
    if isinstance(value, Fields):
        return value._numba_type_
    if value is None or is_single(value):
        return type(value)
    raise TypeError


def is_single(value: Any) -> bool:
    """Whether it is one number, flag or text."""
    return isinstance(value, _SINGLE)


class Fields:
    """The state of a compiled rule. Single values are in one record, so that compiled code can assign them."""

    _names: tuple[str, ...]
    _packed: tuple[Any, tuple[Any, ...]]
    _numba_type_: Any

    def __init__(self, values: Mapping[str, Any], methods: tuple[tuple[str, Any], ...] | None = None) -> None:
        """`methods` makes it a rule's options, which cannot be assigned."""
        others = {name: value for name, value in values.items() if not is_single(value)}
        singles = as_record({name: value for name, value in values.items() if name not in others})
        packed = singles, (*others.values(), None)  # None keeps the tuple's layout from depending on its types
        kind = _type_with(methods) if methods else FieldsType
        typed = kind(type_of(singles), type_of(packed[1]), tuple(others), frozen=methods is not None)
        vars(self).update(_names=tuple(others), _packed=packed, _numba_type_=typed)

    def holding(self, packed: tuple[Any, tuple[Any, ...]]) -> Self:
        """The same fields, with other values of the same types."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _packed=packed)
        return twin

    def __getitem__(self, name: str) -> Any:
        singles, others = self._packed
        return others[self._names.index(name)] if name in self._names else singles[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self._names:
            self[name][...] = value
        else:
            self._packed[0][name] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in (*self._names, *self._packed[0].dtype.names):
            raise AttributeError(f"the state has no {name!r}")
        return self[name]

    __setattr__ = __setitem__


class FieldsType(types.Type):
    """Numba's type for `Fields`."""

    methods: tuple[tuple[str, Any], ...] = ()  # the steps that can be called on it, by name

    def __init__(self, singles: Any, others: Any, names: tuple[str, ...], frozen: bool) -> None:
        self.singles = singles
        self.others = others
        self.names = names  # of the others
        self.frozen = frozen
        self.packed = types.Tuple([singles, others])
        listed = ", ".join(name for name in (*singles.fields, *names) if name != "_")
        super().__init__(f"read-only fields({listed})" if frozen else f"fields({listed})")

    @property
    def key(self) -> Any:
        return self.singles, self.others, self.names, self.frozen

    @property
    def digest_parts(self) -> Any:
        return "fields", self.key, self.methods

    @cached_property
    def mangling_args(self) -> Any:
        """Its part in the name of any function that takes it, by which the linker tells functions apart."""
        try:
            return "fields", (digest(self),)
        except Unsure:
            return "fields", (self._code,)  # unique in this process, which is all that will see it


def _model(manager: Any, fields: FieldsType) -> Any:
    return models.StructModel(manager, fields, [("singles", fields.singles), ("others", fields.others)])


register_model(FieldsType)(_model)


@cache
def _type_with(methods: tuple[tuple[str, Any], ...]) -> type[FieldsType]:
    """The type of `self`, for a rule whose steps call one another."""

    def offer(name: str, method: Any) -> None:
        def call(self: Any, *arguments: Any) -> Any:
            return method(self, *arguments)

        def implementation(self: Any, *arguments: Any) -> Any:
            return call

        call.__qualname__ = f"call_{name}"  # so that the linker tells it from the other methods
        overload_method(kind, name)(implementation)

    kind = type("FieldsTypeWithMethods", (FieldsType,), {"methods": methods})
    register_model(kind)(_model)
    for name, method in methods:
        offer(name, method)
    return kind


@unbox(FieldsType)
def _unbox(fields: FieldsType, source: Any, boxer: Any) -> Any:
    packed = attribute_to_unbox(boxer, source, "_packed")
    native = boxer.unbox(fields.packed, packed)
    boxer.pyapi.decref(packed)
    return native


def _type_of_field(fields: FieldsType, name: str) -> Any:
    if name in fields.names:
        kind = fields.others[fields.names.index(name)]
        return types.Optional(types.float64) if kind == types.none else kind  # so that both sides of a test compile
    return fields.singles.typeof(name) if name in fields.singles.fields else None


type_attributes(FieldsType, _type_of_field)


def _borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if context.enable_nrt:
        context.nrt.incref(builder, kind, value)
    return value


@lower_getattr_generic(FieldsType)
def _get(context: Any, builder: Any, fields: FieldsType, value: Any, name: str) -> Any:
    if name in fields.names:
        position = fields.names.index(name)
        if fields.others[position] == types.none:
            return context.make_optional_none(builder, types.float64)
        return _borrowed(context, builder, fields.others[position], builder.extract_value(value, [1, position]))
    getter = context.get_getattr(fields.singles, name)
    return getter(context, builder, fields.singles, builder.extract_value(value, 0), name)


def _overwrite(array: Any, values: Any) -> None:
    array[...] = values


@lower_setattr_generic(FieldsType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    fields, kind = signature.args
    value, new = arguments
    if fields.frozen:
        raise numba.TypingError(f"{name!r} is read-only here")
    if name in fields.names:
        position = fields.names.index(name)
        old = builder.extract_value(value, [1, position])
        context.compile_internal(builder, _overwrite, types.none(fields.others[position], kind), [old, new])
    else:
        setter = context.get_setattr(name, types.none(fields.singles, kind))
        setter(builder, (builder.extract_value(value, 0), new))


def with_singles(rule: Any, singles: Any) -> Any:
    """A rule with other values for its numbers, flags and texts, so that one loop serves many arms' options."""
    if singles is None:
        return rule
    return rule.model_copy(update={name: singles[name].item() for name in singles.dtype.names[1:]})


type_callable(with_singles)(lambda context: lambda fields, singles: fields)
lower_builtin(with_singles, FieldsType, types.Record)(lambda _, builder, __, values: builder.insert_value(*values, 0))


def read_only(value: Any) -> Any:
    """The same arrays, alone or in a tuple or a state, such that writing to one is an error."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.setflags(False)  # write=False, in half the time of a keyword
    elif isinstance(value, tuple):
        return tuple.__new__(type(value), [item if type(item) in _NUMBERS else read_only(item) for item in value])
    elif isinstance(value, Named):
        return Named({name: read_only(entry) for name, entry in dict.items(value)})
    return value


def _read_only_type(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return kind.copy(readonly=True)
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types(list(map(_read_only_type, kind)), getattr(kind, "instance_class", None))
    if isinstance(kind, FieldsType):
        return type(kind)(kind.singles, _read_only_type(kind.others), kind.names, frozen=True)
    return kind


type_callable(read_only)(lambda context: lambda kind: _read_only_type(kind))


@lower_builtin(read_only, types.Any)
def _read_only(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _borrowed(context, builder, signature.return_type, values[0])
