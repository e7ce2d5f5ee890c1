"""Two real browsers behind one interface. Playwright drives only a Firefox of its own making."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest


class Chromium:
    def __init__(self, browser):
        self._page = browser.new_page()
        self.open, self.evaluate = self._page.goto, self._page.evaluate

    def resize(self, width):
        self._page.set_viewport_size({"width": width, "height": 800})


class Firefox:
    """Over WebDriver BiDi."""

    def __init__(self, socket):
        self._socket, self._numbers = socket, count()
        self._call("session.new", capabilities={})
        self._tab = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        self._socket.send(
            json.dumps({"id": next(self._numbers), "method": method, "params": params})
        )
        reply = json.loads(self._socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, address):
        self._call("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def resize(self, width):
        size = {"width": width, "height": 800}
        self._call("browsingContext.setViewport", context=self._tab, viewport=size)

    def evaluate(self, function):
        expression, target = f"JSON.stringify(({function})() ?? null)", {"context": self._tab}
        done = self._call(
            "script.evaluate", expression=expression, target=target, awaitPromise=False
        )
        return json.loads(done["result"]["value"])


@contextmanager
def firefox(profile):
    client = pytest.importorskip("websockets.sync.client", reason="needs the extra `dev`")
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on the PATH")
    # With a proxy that nothing serves, it asks no server for updates or settings.
    settings = {"type": 1, "http": "127.0.0.1", "http_port": 1, "ssl": "127.0.0.1", "ssl_port": 1}
    lines = (f'user_pref("network.proxy.{key}", {json.dumps(to)});' for key, to in settings.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            address = next(filter(None, (re.search(r"ws://\S+", line) for line in run.stderr)))
            with client.connect(f"{address[0]}/session", max_size=None, proxy=None) as socket:
                yield Firefox(socket)
        finally:
            run.terminate()
