"""The `market-sim` command. It imports little until it must, so that --help is quick."""

import atexit
import functools
import gc
import inspect
import logging
import os
import signal
import socket
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Annotated, Any, Literal, NoReturn

import typer
from typer import Argument, Option

import market_sim as ms
from market_sim.errors import InputError, notices

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

_SECONDS_TO_TIDY_UP = 5.0

Engine = Literal["auto", "compiled", "mesa"]
Format = Literal["parquet", "csv"]
Paper = Literal["aucb", "blocking"]

ScenarioFile = Annotated[Path | None, Argument(help="A TOML file. Without one, the AUCB paper's default market.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key, as in budget=1e5 or arms.count=10. Repeatable."),
]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", help="Load your own mechanisms or strategies. Repeatable."),
]
Out = Annotated[Path | None, Option(metavar="DIR", help="Save the tables and a report here, and resume from here.")]
TableFormat = Annotated[Format, Option(help="Of the saved tables.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Allow --out to be a folder that holds other work.")]
Jobs = Annotated[int | None, Option(metavar="N", help="The cores to use; by default, all.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")]
EngineName = Annotated[Engine, Option(help="All give the same results. auto compiles each run that it can.")]
Effort = Annotated[int, Option(metavar="N", help="Multiplies the work allowed, to settle what is unclear.")]
Passes = Annotated[int | None, Option(metavar="N", help="The most turns that an arm gets to change its bids.")]
Bids = Annotated[Literal["timed", "constant"], Option(help="Whether an arm's bid may change during the run.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(ms.__version__)
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Who gains by lying in a market that learns whom to hire, and what that costs the platform."""


@contextmanager
def _plain_failures() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (InputError, OSError) as error:
        from market_sim.results.words import printable

        advice = "" if isinstance(error, InputError) else ". With --out, the same command resumes."
        message = printable(str(error))
        print(f"error: {message.rstrip('.') + advice if advice else message}", file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except KeyboardInterrupt as stop:
        _stop(*stop.args or [signal.SIGINT])


def _stop(signal_number: int) -> NoReturn:
    try:
        cursor = "\x1b[?25h" * os.isatty(2)  # which a progress bar may have hidden
        os.write(2, f"{cursor}Stopped. With --out, the same command resumes.\n".encode())
    finally:
        os._exit(128 + signal_number)  # without waiting for a thread that is compiling, or in an endless loop


def _stop_on_signals() -> None:
    """Treat SIGTERM as Ctrl-C. If the command has not stopped by a second signal, or in some seconds, end it.

    Python runs a handler only once the main thread leaves compiled code. It writes to a wake-up socket at once.
    """

    def interrupt(number: int, frame: object) -> None:
        raise KeyboardInterrupt(number)

    def watch() -> None:
        with heard, wakeup:
            while (number := heard.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
                pass  # a library's own signal
            heard.settimeout(_SECONDS_TO_TIDY_UP)
            with suppress(TimeoutError):
                heard.recv(1)
            _stop(number)

    heard, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno())
    signal.signal(signal.SIGTERM, interrupt)
    Thread(target=watch, daemon=True).start()


def _parse_changes(changes: list[str] | None) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for change in changes or ():
        key, equals, text = (part.strip() for part in change.partition("="))
        if not equals or not key:
            raise InputError(f"--set {change}: should be KEY=VALUE, as in --set budget=1e5.")
        parsed[key] = _parse_value(text, is_list=key in ("mechanisms", "strategies") or key.startswith("sweep."))
    return parsed


def _parse_value(text: str, is_list: bool = False) -> Any:
    """A TOML value, less the quotes and brackets that a shell makes awkward."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if is_list or text.startswith("["):
            return [_parse_value(item.strip()) for item in text.strip("[]").split(",")]
        return None if text.lower() == "none" else text


def _scenario(file: Path | None, changes: list[str] | None, plugins: list[Path] | None) -> "ms.Scenario":
    from market_sim.scenario import as_scenario

    for plugin in plugins or ():
        ms.load_plugin(plugin)
    return as_scenario(file, _parse_changes(changes))


def _given(**options: Any) -> dict[str, Any]:
    """The options that were typed, so that each default stands only in its analysis."""
    return {name: value for name, value in options.items() if value is not None}


def _announce(result: object, out: Path | None) -> None:
    print(result)
    if out is not None:
        print(f"Saved in {out}. Open {out / 'report.html'}.", file=sys.stderr)


def _analysis(command: Callable[..., Any]) -> None:
    """Register `command(scenario, job, ...)`, with the options that every analysis shares."""

    def shared(
        scenario: ScenarioFile = None,
        changes: Changes = None,
        out: Out = None,
        format: TableFormat = "parquet",
        overwrite: Overwrite = False,
        jobs: Jobs = None,
        scheduler: Scheduler = None,
        plugins: Plugins = None,
        **own: Any,
    ) -> None:
        with _plain_failures():
            job = {
                "jobs": jobs,
                "scheduler": scheduler,
                "out": out,
                "format": format,
                "overwrite": overwrite,
            }
            report = {"report": ms.write_report} if out else {}
            _announce(command(_scenario(scenario, changes, plugins), job | report, **own), out)

    scenario, *options, _ = inspect.signature(shared).parameters.values()
    own = list(inspect.signature(command).parameters.values())[2:]
    signature = inspect.Signature([scenario, *own, *options])
    functools.update_wrapper(shared, command, assigned=("__name__", "__doc__"))
    shared.__signature__ = signature  # type: ignore[attr-defined]
    shared.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    del shared.__wrapped__  # type: ignore[attr-defined]
    app.command()(shared)


@_analysis
def run(
    scenario: "ms.Scenario",
    job: dict[str, Any],
    ledger: Annotated[bool, Option("--ledger", help="With --out, save every pull too.")] = False,
    engine: EngineName = "auto",
) -> object:
    """Run a scenario, and compare its mechanisms."""
    if ledger and job["out"] is None:
        print("The ledger is only saved, not printed: add --out DIR to keep it.", file=sys.stderr)
    return ms.run(scenario, engine, ledger and job["out"] is not None, **job)


@_analysis
def audit(
    scenario: "ms.Scenario",
    job: dict[str, Any],
    arms: Annotated[list[str] | None, Option("--arm", metavar="NAME", help="Audit only this arm. Repeatable.")] = None,
    lies: Annotated[
        list[str] | None, Option("--lie", metavar="NAME", help="Try this strategy of yours too. Repeatable.")
    ] = None,
    effort: Effort = 1,
    engine: EngineName = "auto",
) -> object:
    """Say who gains by lying, and how much."""
    own = _given(lies=list(map(_parse_value, lies or ())) or None)
    return ms.audit(scenario, engine, effort=effort, arms=arms or None, **own, **job)


@_analysis
def equilibrium(
    scenario: "ms.Scenario",
    job: dict[str, Any],
    max_passes: Passes = None,
    bids: Bids = "timed",
    effort: Effort = 1,
    engine: EngineName = "auto",
) -> object:
    """Say what is left once all the arms best-respond."""
    return ms.equilibrium(scenario, engine=engine, effort=effort, bids=bids, **_given(max_passes=max_passes), **job)


@_analysis
def compare(
    scenario: "ms.Scenario",
    job: dict[str, Any],
    max_passes: Passes = None,
    bids: Bids = "timed",
    effort: Effort = 1,
    no_tune: Annotated[bool, Option("--no-tune", help="Leave every option as it is.")] = False,
    engine: EngineName = "auto",
) -> object:
    """Say which mechanism to adopt, set how, and how sure that is."""
    return ms.compare(
        scenario, engine, effort=effort, bids=bids, tune=not no_tune, **_given(max_passes=max_passes), **job
    )


@_analysis
def tournament(
    scenario: "ms.Scenario",
    job: dict[str, Any],
    strategies: Annotated[
        list[str] | None,
        Option("--strategy", metavar="NAME", help="Repeatable. By default: truthful, shading and inflating."),
    ] = None,
    steps: Annotated[int, Option(metavar="N", help="Mix the strategies in shares of 1 / N.")] = 6,
    effort: Effort = 1,
    engine: EngineName = "auto",
) -> object:
    """Play mixes of strategies, and say where imitation leads."""
    chosen = _given(strategies=list(map(_parse_value, strategies or ())) or None)
    return ms.tournament(scenario, engine=engine, steps=steps, effort=effort, **chosen, **job)


@_analysis
def collude(
    scenario: "ms.Scenario",
    job: dict[str, Any],
    ring: Annotated[list[str] | None, Option("--arm", metavar="NAME", help="A member. Repeatable.")] = None,
    size: Annotated[int | None, Option(metavar="N", help="Search for a ring of this size; 3 by default.")] = None,
    effort: Effort = 1,
    engine: EngineName = "auto",
) -> object:
    """Find what a ring of arms gains by bidding together."""
    return ms.collude(scenario, ring or None, size, engine, effort=effort, **job)


@_analysis
def schedule(
    scenario: "ms.Scenario",
    job: dict[str, Any],
    time_limit: Annotated[
        float, Option(metavar="SECONDS", help="Each market gets the work that usually fits in this time.")
    ] = 2.0,
) -> object:
    """Find the servers' best schedule, beside greedy's."""
    return ms.schedule(scenario, time_limit=time_limit, **job)


@app.command()
def reproduce(
    paper: Paper,
    quick: Annotated[bool, Option("--quick", help="A small version, with wide intervals.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, out/PAPER.")] = None,
    format: TableFormat = "parquet",
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Reproduce a paper's figures, and test its claims."""
    out = out or Path("out") / (paper + "-quick" * quick)
    job: dict[str, Any] = {"scheduler": scheduler, "out": out, "format": format, "overwrite": overwrite}
    with _plain_failures():
        _announce(ms.reproduce(paper, quick=quick, jobs=jobs, **job), out)


@app.command()
def serve(
    scenario: ScenarioFile = None,
    port: Annotated[int, Option(metavar="P", min=1, max=65535)] = 8765,
    host: Annotated[str, Option(metavar="ADDRESS", help="Another address lets other machines in.")] = "127.0.0.1",
    changes: Changes = None,
    plugins: Plugins = None,
) -> None:
    """Watch a market in the browser, and try to cheat it."""
    with _plain_failures():
        from market_sim.app.server import serve

        opening = _scenario(scenario, changes, plugins)
        serve(opening if scenario or changes else None, host, port)


@app.command("list")
def list_rules(plugins: Plugins = None) -> None:
    """List the mechanisms, strategies and worlds, with their options."""
    with _plain_failures():
        from market_sim.results.catalogue import catalogue
        from market_sim.results.sections import as_text

        for plugin in plugins or ():
            ms.load_plugin(plugin)
        print(as_text(catalogue()))


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)  # which a progress bar replaces, to print above it


def main() -> None:
    if sys.argv[1:2] != ["serve"]:  # the server hears signals itself
        _stop_on_signals()
    notices.addHandler(_Notices())
    notices.setLevel(logging.INFO)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")  # a legacy code page would lose names, and the tables' rules
    # Importing makes that many objects that last, and collecting them is a fifth of the start.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="market-sim")
