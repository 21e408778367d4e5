"""How fast the app plays and answers, as timed inside Chromium.

python -m benchmarks.browser
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.answers import USUAL, WORK
from benchmarks.timing import words

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from app.browsing import Tab, chromium, serving

TRIES = 7
TOP_SPEED = 7

WATCH_ROUNDS = """async ([round, seconds]) => {
  const frames = [];
  const watcher = new MutationObserver(() => frames.push([performance.now(), +round.textContent.replaceAll(",", "")]));
  watcher.observe(round, { characterData: true, childList: true, subtree: true });
  await new Promise((done) => setTimeout(done, 1000 * seconds));
  watcher.disconnect();
  return frames;
}"""
# Each waits for the screen to be painted after the answer has come.
UNTIL = """
  const started = performance.now(), painted = () => new Promise(requestAnimationFrame);
  ACT;
  while (!(DONE)) await painted();
  await painted();
  return (performance.now() - started) / 1000;
"""
PAUSE = (
    "async (button) => {"
    + UNTIL.replace("ACT", "button.click()").replace("DONE", 'document.querySelector("[data-busy=false]")')
    + "}"
)
DRAG = (
    "async ([slider, payoff, stop]) => { const before = payoff.textContent;"
    + UNTIL.replace("ACT", 'slider.value = stop; slider.dispatchEvent(new Event("input"))').replace(
        "DONE", '![before, "–"].includes(payoff.textContent)'
    )
    + "}"
)


def play(tab: Tab, view: str, seconds: float = 10) -> None:
    tab.click("Play")
    frames = tab.page.evaluate(WATCH_ROUNDS, [tab.fact("Round").element_handle(), seconds])
    tab.click("Pause")
    tab.settle()
    (start, first), (end, last) = frames[0], frames[-1]
    taken = (end - start) / 1000
    print(f"{view}: {(last - first) / taken:,.0f} rounds and {(len(frames) - 1) / taken:.1f} frames a second")


def report(name: str, seconds: list[float]) -> None:
    print(f"{name}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s of {len(seconds)}")


def pause(tab: Tab) -> float:
    tab.click("Play")
    tab.page.wait_for_timeout(700)
    return tab.button("Pause").evaluate(PAUSE)


def drag(tab: Tab, stop: int) -> float:
    payoff = tab.fact("Your payoff", "Over the whole run")
    return tab.page.evaluate(DRAG, [tab.control("Your bid").element_handle(), payoff.element_handle(), stop])


def server_megabytes() -> float:
    [server] = (child for child in psutil.Process().children() if "serve" in child.cmdline())
    return server.memory_info().rss / 1e6


def seconds_until(act: Callable[[], object], done: Callable[[], object]) -> str:
    start = time.perf_counter()
    act()
    done()
    return f"{time.perf_counter() - start:.1f}"


def waits(tab: Tab, size: dict[str, int], folder: Path) -> list[str]:
    """From a click until its whole answer shows: a new market, its run, a curve of bids, an audit, and a download."""

    def until(selector: str, text: str = "") -> Callable[[], object]:
        return lambda: tab.page.wait_for_function(
            "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)", arg=[selector, text]
        )

    tab.click("Auction")
    for label, key in (("Budget", "budget"), ("Arms", "arms.count"), ("Winners a round", "winners")):
        tab.enter(label, size[key])
    tab.enter("Seed", 0)
    tab.settle()
    times = [seconds_until(lambda: tab.enter("Seed", size["seed"]), until("[data-busy=false]"))]
    times.append(seconds_until(lambda: tab.click("Run to the end"), until(".view", "the run has ended")))
    times.append(seconds_until(lambda: tab.click("Be an arm"), until(".panel:last-child > * > .verdict", "over the")))
    tab.click("Audit")
    times.append(seconds_until(lambda: tab.click("Run the audit"), until(".finding")))
    return [*times, seconds_until(lambda: tab.download("Tables", folder), lambda: None)]


def each_feature() -> None:
    print("\nSeconds, at the usual size and at ten times that\n")
    print(f"| market | open | run to the end | be an arm | audit | tables |\n{'|---' * 6}|")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for name, (analysis, changes, larger) in WORK.items():
            if analysis == "audit":
                tiny = USUAL | {"arms.count": 8, "winners": 2, "budget": 40}
                with serving(["market_sim", "serve", *words(tiny | changes)], Path(folder, "log")) as address:
                    tab = Tab(browser, address)
                    _, *sizes = (waits(tab, size, Path(folder)) for size in (tiny, USUAL, larger))  # the first compiles
                    cells = [", ".join(pair) for pair in zip(*sizes, strict=True)]
                    print(f"| {' | '.join([name.removeprefix('audit, '), *cells])} |", flush=True)
                    tab.context.close()


def playing() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(["market_sim", "serve"], Path(folder, "log")) as address,
        chromium() as browser,
    ):
        tab = Tab(browser, address)
        tab.click("Be an arm")
        tab.sees("Lying pays over the run")
        report("Bid drag, until the whole run's payoff shows", [drag(tab, 80 + 10 * at) for at in range(TRIES)])

        tab.click("Auction")
        tab.enter("Budget", "1e9")  # the default run would end within seconds
        tab.slide("Speed", TOP_SPEED)
        play(tab, "Auction at top speed")
        report("Pause, until the last frame shows", [pause(tab) for _ in range(TRIES)])
        before, first = server_megabytes(), tab.round()
        play(tab, "Auction at top speed, for longer", seconds=30)
        print(
            f"Server memory: {before:.0f} MB, and {server_megabytes():.0f} MB after {tab.round() - first:,} more rounds"
        )

        tab.choose("Preset", "Servers: learning the means")
        tab.enter("Round limit", "1e9")
        tab.shows({"Round": "0"})
        play(tab, "Servers at top speed")


if __name__ == "__main__":
    playing()
    each_feature()
