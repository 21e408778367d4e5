"""How fast the app plays and answers, at the default size, as timed inside Chromium.

python benchmarks/browser.py
"""

import statistics
import sys
import tempfile
from pathlib import Path

import psutil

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


def main() -> None:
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
    main()
