"""One browser's market. The browser asks for each frame, so frames never queue and a closed tab plays nothing."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import solara

from market_sim.app.draft import Change, Draft
from market_sim.app.edits import Edit
from market_sim.app.live import LiveMarket
from market_sim.app.presets import PRESETS
from market_sim.app.setup import Setup
from market_sim.app.work import Work, explain
from market_sim.core.clock import NEVER
from market_sim.scenario import ScenarioLike

SPEEDS = (1, 3, 10, 30, 100, 1000, 10_000, math.inf)  # rounds a second
PAUSED, PLAYING, FINISHING = "paused", "playing", "finishing"

_FRAME_SECONDS = 0.1  # of playing, at most, between two frames
_LONGEST_WAIT = 0.15  # for a frame, before the page is answered without one
_MOST_SECONDS_OWED = 1.0  # a page that fell behind does not rush to make up more


class Session:
    """Its reactive attributes redraw the components that read their `value`."""

    def __init__(self, presets: Mapping[str, ScenarioLike]) -> None:
        self.presets = presets
        first = next(iter(presets))
        self.draft = solara.Reactive(Draft(Setup.opening(presets[first]), first))
        self.frame = solara.Reactive(None)  # a Frame, once the market is ready
        self.mode = solara.Reactive(PAUSED)
        self.speed = solara.Reactive(10)
        self.problem = solara.Reactive("")  # what stopped the market
        self.arm = solara.Reactive(None)  # the name of the arm that the user plays
        self.beat = solara.Reactive(0)  # moves whenever background work may have
        self.works: dict[str, Work] = {}
        self._market: LiveMarket | None = None
        self._owed, self._clock = 0.0, time.monotonic()

    @property
    def setup(self) -> Setup:
        setup: Setup = self.draft.peek().setup
        return setup

    def change(self, control: str, value: Any, edit: Edit) -> None:
        self._adopt(self.draft.peek().changed(control, Change(edit, value)))

    def choose_preset(self, name: str) -> None:
        try:
            draft = Draft(Setup.opening(self.presets[name]), name)
        except Exception as error:
            draft = replace(self.draft.peek(), refused={"preset": Change(lambda same: same, name, explain(error))})
        self._adopt(draft)

    def _adopt(self, draft: Draft) -> None:
        is_new = draft.setup is not self.setup
        self.draft.set(draft)
        if is_new:
            self.close()
            self.open()

    def reset(self) -> None:
        """Go back to before round 1, and drop the changes that were refused."""
        self.draft.set(replace(self.draft.peek(), refused={}))
        self.open()

    def open(self) -> None:
        setup, self._market = self.setup, None
        self._forget("play")
        self.start("open", lambda _: LiveMarket.open(setup))
        self.pause()
        self.problem.set("")

    def close(self) -> None:
        for name in list(self.works):
            self._forget(name)

    def play(self) -> None:
        self._owed, self._clock = 1.0, time.monotonic()
        self.mode.set(PLAYING)

    def run_to_end(self) -> None:
        self.mode.set(FINISHING)

    def pause(self) -> None:
        self._owed = 0.0
        self.mode.set(PAUSED)

    def one_round(self) -> None:
        if self.mode.peek() != PAUSED:
            self.pause()
        self._owed += 1
        self._pulse()

    def start(self, name: str, call: Callable[[Work], Any]) -> None:
        """Start background work, in place of any of that name. A change of market drops it."""
        self._forget(name)
        self.works[name] = Work(call)
        self._pulse()

    def cancel(self, name: str) -> None:
        if name in self.works:
            self.works[name].cancel()
            self._pulse()

    def watch(self, name: str) -> Work | None:
        """The work of that name. A component that asks is redrawn as it goes on."""
        self.beat.get()
        return self.works.get(name)

    @property
    def busy(self) -> bool:
        """Whether the browser should keep calling `tick`."""
        self.beat.get()
        return self.mode.value != PAUSED or self._owed >= 1 or any(work.running for work in self.works.values())

    def tick(self) -> None:
        """Play the rounds that are due, and show what the background work has come to."""
        self._play_due_rounds()
        for name, work in self.works.items():
            work.poll(_LONGEST_WAIT if name in ("open", "play") else 0)
        if opened := self._collect("open"):
            self._market, frame = opened
            self.frame.set(frame)
        if frame := self._collect("play"):
            self.frame.set(frame)
        if self.problem.peek() or (self._market and not self.frame.peek().running):
            self.pause()
        self._pulse()

    def _play_due_rounds(self) -> None:
        market, mode, now = self._market, self.mode.peek(), time.monotonic()
        if market is None or "play" in self.works:
            self._clock = now
            return
        speed = {PAUSED: 0, PLAYING: self.speed.peek(), FINISHING: math.inf}[mode]
        if speed == math.inf:
            rounds = NEVER
        else:
            rounds, self._owed = divmod(self._owed + speed * min(now - self._clock, _MOST_SECONDS_OWED), 1)
        self._clock = now
        seconds = {PAUSED: math.inf, PLAYING: _FRAME_SECONDS, FINISHING: 2 * _FRAME_SECONDS}[mode]
        if rounds:
            self.works["play"] = Work(lambda _: market.play(int(rounds), seconds))

    def _collect(self, name: str) -> Any:
        if name not in self.works or self.works[name].running:
            return None
        work = self.works.pop(name)
        if work.problem:
            self._market = None
            self.problem.set(work.problem)
            if name == "open":
                self.frame.set(None)  # it was of the market before
        return work.result

    def _forget(self, name: str) -> None:
        if name in self.works:
            self.works.pop(name).cancel()

    def _pulse(self) -> None:
        self.beat.set(self.beat.peek() + 1)


def use_session(presets: Mapping[str, ScenarioLike] = PRESETS) -> Session:
    """A session for this browser alone, which opens on the first preset. `Transport` keeps it going."""
    session: Session = solara.use_memo(lambda: Session(presets), [])

    def keep_open() -> Callable[[], None]:
        session.open()
        return session.close

    solara.use_effect(keep_open, [])
    return session
