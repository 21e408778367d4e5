"""What mechanisms and strategies share: a name, options, and a registry that fills itself."""

import importlib
import inspect
import pkgutil
import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from market_sim.core.compile import is_built_in
from market_sim.core.options import Options, SettingError
from market_sim.errors import InputError, suggest


def hyphenate(class_name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", class_name).lower()


class Rule(Options):
    """Defining a subclass registers it. Its annotated attributes are its options."""

    name: ClassVar[str]  # by default the class's name, as in MyRule -> my-rule
    kind: ClassVar[str]
    registry: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, abstract: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = hyphenate(cls.__name__)
        if abstract:
            return
        if cls.name in cls.registry and is_built_in(cls.registry[cls.name]):
            raise InputError(f"{cls.name!r} is a built-in {cls.kind}. Give {cls.__name__} another name.")
        cls.registry[cls.name] = cls

    @classmethod
    def named(cls, name: Any) -> type[Self]:
        """The registered class for a name. A class stands for itself."""
        name = getattr(name, "as_strategy", name)  # an ArmAgent subclass
        if isinstance(name, type) and issubclass(name, cls):
            return name
        if not isinstance(name, str):
            raise SettingError("", f"should name a {cls.kind}, not {name!r:.60}")
        found: type[Self] | None = cls.registry.get(name, cls.registry.get(name.strip().lower()))
        if found is None:
            advice = f"{suggest(name, sorted(cls.registry))} Your own is loaded with --plugin FILE."
            raise SettingError("", f"unknown {cls.kind} {name!r}. {advice}")
        return found

    @classmethod
    def build(cls, entry: Any) -> Self:
        """Make one from a name, a class, or a table with a name and options."""
        if isinstance(entry, cls):
            return entry
        options = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
        if "name" not in options:
            raise SettingError("name", "is missing")
        return cls.named(options.pop("name"))(**options)

    @classmethod
    def compiles(cls) -> bool:
        """Whether the compiled engine can run it."""
        return True

    @classmethod
    def summary(cls) -> str:
        """The first paragraph of the docstring."""
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].split())

    def options(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


def import_all(package: str) -> None:
    """Import each module of a package, so that a new file needs no edit elsewhere."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
