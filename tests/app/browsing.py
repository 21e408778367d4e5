"""A server of our own, and a browser tab that uses it as a person would."""

import base64
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE = 120  # seconds: a cold Numba cache on a busy machine

CLIPPED_TEXTS = """box => box.chart.getZr().storage.getDisplayList(true).filter(shape => {
  if (!shape.style.text) return false;
  const edges = shape.getBoundingRect().clone();
  edges.applyTransform(shape.transform);
  const { x, y, width, height } = edges;
  return x < 0 || y < 0 || x + width > box.clientWidth || y + height > box.clientHeight;
}).map(shape => shape.style.text)"""

SEND_A_TICK = """span => {
  let ticker = span.__vue__;
  while (ticker.$children.length) ticker = ticker.$children[0];
  ticker.tick(++ticker.sent);
  return ticker;
}"""

expect.set_options(timeout=1000 * PATIENCE)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@contextmanager
def serving(arguments, log):
    """Run `python -m ARGUMENTS --port P`, as from a terminal of VS Code, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}/"
    command = [sys.executable, "-m", *map(str, arguments), "--port", str(port)]
    place = {"cwd": ROOT, "env": os.environ | {"VSCODE_PID": "1"}}
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **place) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while not _answers(address):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield address
        finally:
            server.kill()


def _answers(address):
    with (
        suppress(OSError),
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=PATIENCE),
    ):
        return True
    return False


def documented_command(script):
    """The command that a page's docstring gives, as arguments of `python -m`."""
    return (ROOT / script).read_text(encoding="utf-8").splitlines()[2].split()


def status(address, websocket=False, **headers):
    """The status with which our server answers a request that has these headers."""
    path = "/"
    if websocket:
        path = "/jupyter/api/kernels/k/channels?session_id=s"
        headers |= {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        headers["Sec-WebSocket-Key"] = base64.b64encode(bytes(16)).decode()
    with closing(HTTPConnection("127.0.0.1", urlsplit(address).port, timeout=PATIENCE)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


def check_that_strangers_are_refused(address):
    port = urlsplit(address).port
    for host in (f"127.0.0.1:{port}", f"localhost:{port}", f"[::1]:{port}"):
        assert status(address, Host=host) == 200
    assert status(address, websocket=True, Origin=f"http://127.0.0.1:{port}") == 101
    for stranger in (f"other.example:{port}", "localhost.other.example", "127.0.0.1.other.example", "[", ""):
        assert status(address, Host=stranger) == 403
        assert status(address, websocket=True, Host=stranger, Origin=f"http://{stranger}") == 403
    for origin in ("https://other.example", "null", f"http://127.0.0.1:{port + 1}"):
        assert status(address, websocket=True, Origin=origin) == 403


class Tab:
    expect = staticmethod(expect)

    def __init__(self, browser, address, width=1366, height=768, touch=False, first_sight=None):
        self.faults = []  # console errors, and requests off localhost
        self.touch = touch
        screen = {"width": width, "height": height}
        self.context = browser.new_context(viewport=screen, has_touch=touch, is_mobile=touch)
        self.context.set_default_timeout(1000 * PATIENCE)
        self.context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", self._refuse)
        self.page = self.context.new_page()
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.goto(address)
        self.sees(first_sight) if first_sight else self.shows({"Round": "0"})

    def _refuse(self, route):
        self.faults.append(f"request off localhost: {route.request.url}")
        route.abort()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).tap() if self.touch else self.button(name).click()

    def control(self, label):
        return self.page.get_by_label(label, exact=True)

    def field(self, label):
        return self.page.locator(f'[data-field="{label}"]')

    def choose(self, label, option):
        self.control(label).select_option(option)

    def enter(self, label, text):
        self.control(label).fill(str(text))
        self.control(label).press("Enter")
        expect(self.control(label)).not_to_have_class("pending")

    def slide(self, label, stop):
        self.control(label).fill(str(stop))

    def upload(self, name, content, label="Upload your arms"):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        self.field(label).locator("input[type=file]").set_input_files(file)

    def download(self, label, folder):
        with self.page.expect_download() as started:
            self.click(label)
        path = folder / started.value.suggested_filename
        started.value.save_as(path)
        return path

    def card(self, title):
        return self.page.locator(".panel", has=self.page.get_by_role("heading", name=title))

    def fact(self, label, card=None):
        within = self.card(card) if card else self.page.locator(".view:not(.stale)")
        return within.locator(f'[data-fact="{label}"] strong')

    def note(self, label):
        return self.page.locator(f'.view:not(.stale) [data-fact="{label}"] .note').last

    def refuses(self, label, message):
        expect(self.field(label).get_by_role("alert")).to_contain_text(message)

    def column(self, card, heading):
        table = self.card(card).locator("table")
        expect(table).to_be_visible()
        position = table.locator("th").all_inner_texts().index(heading)
        return table.locator(f"td:nth-child({position + 1})")

    def shows(self, facts, card=None):
        for label, value in facts.items():
            expect(self.fact(label, card)).to_have_text(value)

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def round(self):
        return int(self.fact("Round").inner_text().replace(",", ""))

    def settle(self):
        """Wait until the server is idle and its last frame is drawn, which is a moment later."""
        flag = self.page.locator("[data-busy]")
        expect(flag).to_have_attribute("data-busy", "false")
        ticker = flag.evaluate_handle(SEND_A_TICK)
        # The server answers in order, so the last frame arrives before the answer to this tick.
        self.page.wait_for_function("ticker => ticker.answered >= ticker.sent", arg=ticker)

    def finish(self):
        self.settle()
        self.click("Run to the end")
        expect(self.page.locator(".view:not(.stale)")).to_contain_text("the run has ended")
        self.settle()

    def chart(self, title, script="box => box.chart.getOption()"):
        """Ask the ECharts figure in a card what it holds."""
        box = self.card(title).locator(".chart")
        expect(box.locator("canvas")).to_be_visible()
        return box.evaluate(script)

    def series(self, title):
        """Each series' values, by name or else by type."""
        return {
            series.get("name", series["type"]): [
                item["value"] if isinstance(item, dict) else item for item in series["data"]
            ]
            for series in self.chart(title)["series"]
        }

    def tip(self, title, series, item):
        self.chart(
            title, f"box => box.chart.dispatchAction({{type: 'showTip', seriesIndex: {series}, dataIndex: {item}}})"
        )
        return self.card(title).locator(".tip")

    def drawn_texts(self, title):
        return self.chart(title, "box => box.chart.getZr().storage.getDisplayList(true).map(shape => shape.style.text)")

    def clipped_texts(self, title):
        """Those of a chart's texts that its edges cut off."""
        return self.chart(title, CLIPPED_TEXTS)
