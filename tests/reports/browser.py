"""Headless Chromium, worked with real keys and clicks through its debugging pipe."""

import json
import os
import shutil
import subprocess
from base64 import b64decode
from contextlib import contextmanager
from itertools import count

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--hide-scrollbars",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
KEYS = {"Enter": 13, "ArrowLeft": 37}


@contextmanager
def chromium(folder):
    # Chromium reads commands from descriptor 3, and answers on 4.
    shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
    command = [*shell, CHROMIUM, *FLAGS, f"--user-data-dir={folder / 'profile'}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process, folder)
        finally:
            process.terminate()


class Tab:
    """An error in a page's script fails the test."""

    def __init__(self, process, folder):
        self._process, self._folder, self._numbers = process, folder, count(1)
        self._unread, self._session = b"", {}
        target = self._ask("Target.createTarget", url="about:blank")
        self._session = self._ask("Target.attachToTarget", flatten=True, **target)
        self._ask("Page.enable")
        self._ask("Runtime.enable")
        self._ask("Emulation.setFocusEmulationEnabled", enabled=True)

    def open(self, page, width=1200):
        file = self._folder / f"{next(self._numbers)}.html"
        file.write_text(page, encoding="utf-8")
        screen = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": False}
        self._ask("Emulation.setDeviceMetricsOverride", **screen)
        self._ask("Page.navigate", url=file.as_uri())
        self._until("method", "Page.loadEventFired")
        return self

    def value(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        answer = self._ask("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression):
        """A value for each element `e` that matches."""
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.value(f"[...{found}].map((e) => {expression})")

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.each(selector, "e.innerText")]

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def click(self, selector, times=1):
        """The mouse stays where it is between the clicks."""
        found = f"document.querySelector({json.dumps(selector)})"
        self.value(f"{found}.scrollIntoView({{block: 'nearest'}})")
        box = self.boxes(selector)[0]
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for number in range(1, times + 1):
            for kind in ("mousePressed", "mouseReleased"):
                click = {"type": kind, "button": "left", "clickCount": number}
                self._ask("Input.dispatchMouseEvent", **click, **place)
        self.value("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def press(self, key):
        facts = {"key": key, "windowsVirtualKeyCode": KEYS[key]}
        self._ask("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **facts)
        self._ask("Input.dispatchKeyEvent", type="keyUp", **facts)

    def picture(self):
        """The whole page, as a PNG."""
        return b64decode(self._ask("Page.captureScreenshot", captureBeyondViewport=True)["data"])

    def _ask(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        return self._until("id", number)["result"]

    def _until(self, key, value):
        while True:
            while b"\0" not in self._unread:
                more = self._process.stdout.read1()
                assert more, "Chromium has ended"
                self._unread += more
            text, _, self._unread = self._unread.partition(b"\0")
            message = json.loads(text)
            assert "error" not in message, message
            assert message.get("method") != "Runtime.exceptionThrown", message
            if message.get(key) == value:
                return message
