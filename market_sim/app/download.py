"""A button that makes a file in the background, and has the browser save it."""

import base64
from collections.abc import Callable

import solara

from market_sim.app.session import Session
from market_sim.app.widgets import Box, Button, Saver, Text


@solara.component
def Download(session: Session, label: str, file_name: str, make: Callable[[], bytes], hint: str = "") -> None:
    work = session.watch(file_name)
    running = bool(work and work.running)
    with Box("download"):
        Button(
            label, lambda: session.start(file_name, lambda _: make()), icon="mdi-download", disabled=running, hint=hint
        )
        if running:
            Box("making", [Text("Making the file…"), Button("Cancel", lambda: session.cancel(file_name))])
        elif work and work.problem:
            Text(work.problem, "problem")
        elif work and work.has_result:
            content = base64.b64encode(work.result).decode()
            Saver(name=file_name, content=content, event_saved=lambda _: session.cancel(file_name))
