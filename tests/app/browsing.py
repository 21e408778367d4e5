"""A server of our own, and a browser tab that uses it as a person would."""

import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE = 120  # seconds: a cold Numba cache on a busy machine

expect.set_options(timeout=1000 * PATIENCE)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@contextmanager
def serving(arguments, log):
    """Run `python -m ARGUMENTS --port P`, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, command = f"http://127.0.0.1:{port}/", [sys.executable, "-m", *map(str, arguments), "--port", str(port)]
    with log.open("w") as output, subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output) as server:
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


class Tab:
    expect = staticmethod(expect)

    def __init__(self, browser, address, width=1400):
        self.faults = []  # console errors, and requests off localhost
        self.context = browser.new_context(viewport={"width": width, "height": 900})
        self.context.set_default_timeout(1000 * PATIENCE)
        self.context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", self._refuse)
        self.page = self.context.new_page()
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.goto(address)
        self.shows({"Round": "0"})

    def _refuse(self, route):
        self.faults.append(f"request off localhost: {route.request.url}")
        route.abort()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).click()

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

    def upload(self, name, content):
        self.page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})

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

    def shows(self, facts, card=None):
        for label, value in facts.items():
            expect(self.fact(label, card)).to_have_text(value)

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def round(self):
        return int(self.fact("Round").inner_text().replace(",", ""))

    def settle(self):
        expect(self.page.locator("[data-busy]")).to_have_attribute("data-busy", "false")

    def finish(self):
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

    def drawn_texts(self, title):
        return self.chart(title, "box => box.chart.getZr().storage.getDisplayList(true).map(shape => shape.style.text)")
