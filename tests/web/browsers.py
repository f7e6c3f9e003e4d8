"""A tab in a real browser, with the same few methods in Chromium and in Firefox. Neither can leave loopback."""

import json
import socket
from subprocess import DEVNULL, Popen

from tests.server import eventually, free_port

CHROMIUM_OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"]
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.region.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,",
}


class Tab:
    """`wait` and `evaluate` take JavaScript, and the others CSS."""

    def wait(self, expression):
        """Also for the page's scripts to have run."""
        eventually(lambda: self.evaluate(f"document.readyState == 'complete' && Boolean({expression})"))

    def wait_for(self, css, text=""):
        self.wait(
            f"[...document.querySelectorAll({json.dumps(css)})].some(e => e.textContent.includes({json.dumps(text)}))"
        )

    def all(self, css, name="textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(css)})].map(e => e.{name})")

    def send(self, css, clicks=1):
        """Click, and wait for the next page."""
        self.evaluate("document.body.dataset.left = 1")
        self.click(css, clicks)
        self.wait("!document.body.dataset.left")

    def back(self):
        self.evaluate("(document.body.dataset.back = 1, history.back())")
        self.wait("!document.body.dataset.back")


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page = page

    def open(self, url):
        self.page.goto(url)

    def evaluate(self, expression):
        from playwright.sync_api import Error

        try:
            return self.page.evaluate(f"() => {expression}")
        except Error as error:
            if "navigation" not in str(error):
                raise

    def click(self, css, clicks=1):
        self.page.click(css, click_count=clicks)

    def fill(self, css, text):
        self.page.fill(css, text)


class FirefoxTab(Tab):
    """Through Marionette, Firefox's own form of WebDriver, whose messages are JSON after their length."""

    def __init__(self, program, profile):
        port = free_port()
        preferences = FIREFOX_OFFLINE | {"marionette.port": port}
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items())
        (profile / "user.js").write_text("\n".join(lines))
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
        self._process = Popen(command, env={"HOME": str(profile)}, stdout=DEVNULL, stderr=DEVNULL)
        self._socket = None
        eventually(lambda: self._connect(port))
        self._stream = self._socket.makefile("rb")
        self._receive()
        self._call("NewSession", timeouts={"implicit": 10_000})

    def _connect(self, port):
        try:
            self._socket = socket.create_connection(("127.0.0.1", port), 60)
        except ConnectionRefusedError:
            assert self._process.poll() is None
        return self._socket

    def close(self):
        self._stream.close()
        self._socket.close()
        self._process.terminate()
        self._process.wait()

    def sign_out(self):
        self._call("DeleteAllCookies")

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def _call(self, command, **arguments):
        message = json.dumps([0, 0, f"WebDriver:{command}", arguments]).encode()
        self._socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self._receive()
        assert not error or "unloaded" in error["message"], error["message"]
        return (result or {}).get("value")

    def _find(self, css):
        (id,) = self._call("FindElement", using="css selector", value=css).values()
        return id

    def open(self, url):
        self._call("Navigate", url=url)

    def evaluate(self, expression):
        return self._call("ExecuteScript", script=f"return {expression}", args=[])

    def click(self, css, clicks=1):
        if clicks == 1:
            self._call("ElementClick", id=self._find(css))
            return
        origin = self._call("FindElement", using="css selector", value=css)
        self.evaluate(f"document.querySelector({json.dumps(css)}).scrollIntoView({{block: 'center'}})")
        presses = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}] * clicks
        moves = [{"type": "pointerMove", "origin": origin, "x": 0, "y": 0}, *presses]
        self._call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def fill(self, css, text):
        self._call("ElementClear", id=self._find(css))
        self._call("ElementSendKeys", id=self._find(css), text=text)
