"""Dotted paths into a scenario's keys, as sweeps and --set use them."""

from collections.abc import Mapping
from typing import Any

from market_sim.core.options import SettingError

_LISTS = ("mechanisms", "strategies")
_ALTERNATIVES = {"share": "arms", "arms": "share"}


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def set_key(settings: dict[str, Any], path: str, value: Any) -> dict[str, Any]:
    """Set a key in place, or remove it if the value is None.

    An entry of mechanisms or strategies is reached by its label, name or position: "epsilon-first.epsilon",
    "strategies.inflating.share" and "strategies.0.share" all work.
    """
    head, _, rest = path.partition(".")
    if rest and head not in ("arms", "job_types", "sweep"):
        groups, target = ((head,), rest) if head in _LISTS else (_LISTS, path)
        selector, _, option = target.rpartition(".")
        entries = [entry for group in groups for entry in _matching(settings, group, selector)]
        if not entries:
            raise SettingError(path, f"unknown key: the scenario has no mechanism or strategy {selector!r}")
        for entry in entries:
            entry[option] = value
            entry.pop(option if value is None else _ALTERNATIVES.get(option, ""), None)
        return settings
    *parents, last = [head, rest] if head == "sweep" and rest else path.split(".")
    table = settings
    for parent in parents:
        table[parent] = table.get(parent) or {}
        table = table[parent]
        if not isinstance(table, dict):
            raise SettingError(path, f"unknown key: {parent} has no keys inside it")
    table[last] = value
    if value is None:
        del table[last]
    if isinstance(settings.get("sweep"), dict):
        settings["sweep"].pop(path, None)  # a value that is set outright is no longer swept
    return settings


def _matching(settings: dict[str, Any], group: str, selector: str) -> list[dict[str, Any]]:
    listed = settings.get(group, ["aucb"] if group == "mechanisms" else [])
    listed = listed if isinstance(listed, list) else [listed]
    entries = settings[group] = [entry if isinstance(entry, dict) else {"name": entry} for entry in listed]

    def name(entry: dict[str, Any]) -> Any:
        rule = getattr(entry.get("name"), "as_strategy", entry.get("name"))
        return getattr(rule, "name", rule)

    by_title = [entry for entry in entries if entry.get("label", name(entry)) == selector]
    return by_title or [entry for position, entry in enumerate(entries) if selector in (name(entry), str(position))]
