"""The system's Firefox, driven by WebDriver BiDi. Playwright drives only its own build."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.servers import eventually

PREFERENCES = {
    "browser.download.folderList": 2,
    "webgl.force-enabled": True,
    # With neither names nor a proxy, it can ask nothing of the outside.
    "network.proxy.type": 0,
    "network.dns.disabled": True,
}
WITHOUT_DISPLAY = {"MOZ_WEBGL_FORCE_EGL": "1", "EGL_PLATFORM": "surfaceless"}
"""WebGL through Mesa, which needs no X server."""
CENTRE_IF_ON_TOP = """element => {
    if (!element) return;
    element.scrollIntoView({block: "nearest"});
    const {left, top, width, height} = element.getBoundingClientRect();
    const [x, y] = [left + width / 2, top + height / 2].map(Math.round);
    if (element.contains(document.elementFromPoint(x, y))) return JSON.stringify({x, y});
}"""


def _first(selector, text):
    return f"""[...document.querySelectorAll({json.dumps(selector)})]
        .find(each => (each.textContent + each.ariaLabel).includes({json.dumps(text)}))"""


class Firefox:
    def __init__(self, socket, downloads):
        self._socket, self._ids, self.downloads = socket, count(), downloads
        self._send("session.new", capabilities={})
        self._tab = {"context": self._send("browsingContext.getTree")["contexts"][0]["context"]}
        self._send(
            "browsingContext.setViewport", **self._tab, viewport={"width": 1366, "height": 768}
        )

    def goto(self, url):
        self._send("browsingContext.navigate", **self._tab, url=url, wait="complete")

    def find(self, selector, text=""):
        """The first such element whose text or label holds `text`, once there is one."""
        script = _first(selector, text)
        return {"sharedId": eventually(lambda: self._evaluate(script).get("sharedId"))}

    def value(self, script):
        return self._evaluate(script).get("value")

    def click(self, selector, text=""):
        """As a person would: once no dialog covers it, and on whatever has by then replaced it."""
        script = f"({CENTRE_IF_ON_TOP})({_first(selector, text)})"
        centre = json.loads(eventually(lambda: self.value(script)))
        steps = [{"type": "pointerMove", **centre}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", steps)

    def type(self, text):
        self._act(
            "key", [{"type": way, "value": key} for key in text for way in ("keyDown", "keyUp")]
        )

    def choose_files(self, selector, paths):
        files = list(map(str, paths))
        self._send("input.setFiles", **self._tab, element=self.find(selector), files=files)

    def screenshot(self):
        return self._send("browsingContext.captureScreenshot", **self._tab)["data"]

    def _act(self, kind, steps):
        source = {"type": kind, "id": kind, "actions": steps}
        self._send("input.performActions", **self._tab, actions=[source])

    def _evaluate(self, script):
        found = self._send(
            "script.evaluate", expression=script, target=self._tab, awaitPromise=True
        )
        assert found["type"] == "success", found
        return found["result"]

    def _send(self, method, **params):
        own = next(self._ids)
        self._socket.send(json.dumps({"id": own, "method": method, "params": params}))
        answer = next(each for each in map(json.loads, self._socket) if each.get("id") == own)
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def firefox(folder):
    profile, downloads, log = folder / "profile", folder / "downloads", folder / "firefox.log"
    for made in (profile, downloads):
        made.mkdir()
    preferences = PREFERENCES | {"browser.download.dir": str(downloads)}
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            stdout=output,
            stderr=output,
            env=os.environ | WITHOUT_DISPLAY | {"HOME": str(folder)},
        )
    try:
        address = eventually(lambda: re.search(r"ws://\S+", log.read_text()), 200)[0]
        with connect(f"{address}/session", max_size=None, proxy=None) as socket:
            yield Firefox(socket, downloads)
    finally:
        process.terminate()
        process.wait()
