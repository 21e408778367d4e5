"""The settings beside the views. A change starts the market again."""

import base64
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import solara

from market_sim.app import edits, exports, upload
from market_sim.app.download import Download
from market_sim.app.edits import Edit
from market_sim.app.session import Session
from market_sim.app.widgets import Box, Choice, Entry, Slider, Text, Upload
from market_sim.core.rule import Rule
from market_sim.mechanisms import Mechanism
from market_sim.scenario import as_scenario
from market_sim.strategies import Strategy

_CHANGED = "(your changes)"
_SHARE_STEPS = 20
_SHARE_LABELS = [f"{step / _SHARE_STEPS:.0%}" for step in range(_SHARE_STEPS + 1)]


@solara.component
def Controls(session: Session) -> None:
    draft = session.draft.value
    with Box("controls"):
        Choice(
            label="Preset",
            value=draft.shown("preset", draft.preset or _CHANGED),
            groups=[("", [*session.presets, *([] if draft.preset else [_CHANGED])])],
            problem=draft.problem("preset"),
            event_choose=lambda name: session.reset() if name == _CHANGED else session.choose_preset(name),
        )
        _Mechanisms(session)
        Text("Market", "", "h2")
        _Market(session)
        if not draft.setup.mechanism.scheduler:
            Text("Bidding", "", "h2")
            _Strategies(session)
        Text("Files", "", "h2")
        _Files(session)


@solara.component
def _Entry(session: Session, control: str, label: str, value: Any, edit: Callable[[str], Edit], **more: Any) -> None:
    answer, set_answer = solara.use_state(0)

    def enter(text: str) -> None:
        session.change(control, text, edit(text))
        set_answer(answer + 1)

    draft = session.draft.value
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")
    Entry(
        label=label,
        value=draft.shown(control, text),
        problem=draft.problem(control),
        answer=answer,
        event_enter=enter,
        **more,
    )


def _Key(session: Session, key: str, label: str, value: Any, **more: Any) -> None:
    _Entry(session, key, label, value, partial(edits.set_key, key), **more).key(key)


def _Menu(session: Session, control: str, label: str, value: str, edit: Callable[[str], Edit], **more: Any) -> None:
    draft = session.draft.value
    Choice(
        label=label,
        value=draft.shown(control, value),
        problem=draft.problem(control),
        event_choose=lambda chosen: session.change(control, chosen, edit(chosen)),
        **more,
    ).key(control)


def _Options(session: Session, rule: Rule, edit: Callable[[str, str], Edit]) -> None:
    """A box for each of a mechanism's or a strategy's options that is one number or word."""
    for name, field in type(rule).model_fields.items():
        option, value = field.alias or name, getattr(rule, name)
        if name != "label" and isinstance(value, int | float | str | None):
            control = f"{rule.name}.{option}"
            with Box("option").key(control):
                _Entry(session, control, option, value, partial(edit, option))
                Text(field.description or "")


def _Mechanisms(session: Session) -> None:
    setup = session.setup
    # The opening scenario's own entries keep their labels and options.
    listed = (*as_scenario(next(iter(session.presets.values()))).mechanisms, *setup.scenario.mechanisms)
    known: dict[str, Any] = {**Mechanism.registry, **{mechanism.title: mechanism for mechanism in listed}}

    def titles(scheduler: bool) -> list[str]:
        return sorted(title for title in known if known[title].scheduler == scheduler)

    mechanism, groups = setup.mechanism, [("Auctions", titles(False)), ("Schedulers", titles(True))]
    _Menu(
        session,
        "mechanism",
        "Mechanism",
        mechanism.title,
        lambda title: edits.set_mechanism(known[title]),
        groups=groups,
        hint=mechanism.summary(),
    )
    _Options(session, mechanism, lambda option, text: edits.set_key(f"mechanisms.0.{option}", text))
    others = [("", [title for title in titles(mechanism.scheduler) if title != mechanism.title])]
    _Menu(
        session,
        "baseline",
        "Baseline",
        setup.baseline.title,
        lambda title: edits.set_baseline(known[title]),
        groups=others,
    )


def _Market(session: Session) -> None:
    setup = session.setup
    scenario, arms = setup.scenario, setup.scenario.arms
    _Key(session, "arms.count", "Arms", len(setup.population), disabled=not arms.drawn)
    _Key(session, "winners", "Winners a round", scenario.winners)
    if scenario.has_auction:
        _Key(session, "budget", "Budget", scenario.budget)
        _Key(session, "max_cost", "Highest cost", scenario.max_cost, hint="max_cost: the most paid for a pull")
    _Key(session, "rounds", "Round limit", scenario.rounds)
    _Key(session, "seed", "Seed", scenario.seed)
    tabled = setup.arm_table.columns.get("delay")
    delays = (arms.delay or (1, 1)) if tabled is None else (float(tabled.min()), float(tabled.max()))
    for end, label in enumerate(["Shortest delay", "Longest delay"]):
        _Entry(session, label, label, delays[end], partial(edits.set_delay, end), disabled=tabled is not None).key(
            label
        )
    if arms.observations is None:
        kinds = [("", ["normal", "bernoulli"])]
        _Menu(session, "arms.rewards", "Rewards", arms.rewards, partial(edits.set_key, "arms.rewards"), groups=kinds)


def _Strategies(session: Session) -> None:
    population = session.setup.population
    counts = Counter(population.strategy(arm).name for arm in range(len(population)))
    Text(", ".join(f"{count} {name}" for name, count in counts.most_common()), "note mix")
    for name, rule in Strategy.registry.items():
        needs_options = any(field.is_required() for field in rule.model_fields.values())
        at = edits.shared_entry(session.setup.scenario, name)
        if at is not None or not (needs_options or name == "truthful"):
            _Share(session, name, at, counts[name] / len(population))


def _Share(session: Session, name: str, at: int | None, actual: float) -> None:
    draft, control = session.draft.value, f"{name}.share"
    entry = None if at is None else draft.setup.scenario.strategies[at]
    share = draft.shown(control, 0 if entry is None else actual if entry.share is None else entry.share)
    Slider(
        label=name,
        stops=_SHARE_LABELS,
        position=round(share * _SHARE_STEPS),
        shown=f"{share:.0%}",
        problem=draft.problem(control),
        event_move=lambda at: session.change(control, at / _SHARE_STEPS, edits.set_share(name, at / _SHARE_STEPS)),
    ).key(control)
    if entry is not None:
        _Options(session, entry.strategy, partial(edits.set_strategy_option, name))


def _Files(session: Session) -> None:
    draft = session.draft.value

    def receive(file: dict[str, Any]) -> None:
        content = None if file["content"] is None else base64.b64decode(file["content"])
        session.change("arms.table", file["name"], upload.set_arms_table(file["name"], content))

    columns = "Columns: arm, mean, cost, and if you like sd, delay and strategy."
    Upload(
        label="Upload an arms table",
        most_bytes=upload.MOST_BYTES,
        hint=f"Using {draft.table_name}" if draft.table_name else columns,
        problem=draft.problem("arms.table"),
        event_file=receive,
    ).key("upload")
    Download(session, "Whole run's tables (CSV)", "tables.zip", partial(exports.run_tables, draft.setup)).key("tables")
    Download(session, "Scenario (TOML)", "scenario.toml", partial(exports.scenario_toml, draft.setup)).key("scenario")
