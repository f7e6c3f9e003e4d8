"""Finds a browser and starts it."""

import os
import shutil
import sys
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from playwright.async_api import Error

from webfresh.errors import CheckError
from webfresh.model.browser import Browser
from webfresh.util.text import one_line

Started = TypeVar("Started")

INSTALL_HINT = "run `webfresh --install-browser`, or set WEBFRESH_BROWSER_PATH"
_SANDBOX_HINT = (
    "Chromium's sandbox cannot start here; allow unprivileged user namespaces or install your system's"
    " chromium-sandbox package, or, for pages you trust, add `switches: [--no-sandbox]` to the job"
)
_SHELLS = ("chromium-headless-shell", "chrome-headless-shell", "headless_shell")
_FULL = (
    "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge", "msedge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%LocalAppData%\Google\Chrome\Application\chrome.exe",
    r"%ProgramFiles(x86)%\Microsoft\Edge\Application\msedge.exe",
)  # fmt: skip
_NO_SANDBOX = ("no usable sandbox", "sandboxing failed", "suid sandbox", "move to new namespace")
_NOWHERE = "https://127.0.0.1:1/"  # Chromium refuses this port
# A full Chromium calls on Google's services even with its background networking off.
_SWITCHES = (
    "--disable-background-networking",
    "--disable-component-update",
    f"--autofill-server-url={_NOWHERE}",
    f"--component-updater=url-source={_NOWHERE}",
    f"--gaia-url={_NOWHERE}",
)
SERVICE_HOSTS = ("passwordsleakcheck-pa.googleapis.com", "redirector.gvt1.com")  # these have no switch
# Only the last such switch counts, so each has Playwright's items too, and gets the job's.
_LISTS = {
    # Cookies otherwise go to every port of a host.
    "--enable-features=": ["EnablePortBoundCookies", "CDPScreenshotNewSurface", "SkipListAccountsWithoutGaiaCookies"],
    # The first stops animated images, for screenshots. The others say that there is a mouse.
    "--blink-settings=": [
        "imageAnimationPolicy=2",
        "primaryHoverType=2",
        "availableHoverTypes=2",
        "primaryPointerType=4",
        "availablePointerTypes=4",
    ],
    "--host-resolver-rules=": [f"MAP {host} ~NOTFOUND" for host in SERVICE_HOSTS],
}


def on_this_system(*, headless: bool = True) -> str | None:
    """The path of an installed Chromium, the fastest kind first."""
    names = _SHELLS + _FULL if headless else _FULL
    return next(filter(None, (shutil.which(os.path.expandvars(name)) for name in names)), None)


def options_for(wanted: Browser, *, headless: bool) -> dict[str, Any]:
    options: dict[str, Any] = {
        "headless": headless,
        "timeout": 45_000,
        "args": list(wanted.switches),
        # webfresh closes the browser itself, after it has kept what is finished.
        **dict.fromkeys(("handle_sigint", "handle_sigterm", "handle_sighup"), False),
    }
    if wanted.ignore_default_args is True:
        options["ignore_default_args"] = True
    elif wanted.ignore_default_args:
        options["ignore_default_args"] = list(wanted.ignore_default_args)
    if wanted.is_chromium:
        options["args"] = _with_our_own(wanted.switches)
        is_root = sys.platform != "win32" and os.geteuid() == 0
        options["chromium_sandbox"] = not is_root and "--no-sandbox" not in wanted.switches
        if wanted.browser != "chromium":
            options["channel"] = wanted.browser
    return options


def _with_our_own(switches: tuple[str, ...]) -> list[str]:
    lists = (
        name + ",".join(items + [each.removeprefix(name) for each in switches if each.startswith(name)])
        for name, items in _LISTS.items()
    )
    return [*_SWITCHES, *switches, *lists]


async def start(launcher: Callable[..., Awaitable[Started]], wanted: Browser, *, headless: bool) -> Started:
    """Try WEBFRESH_BROWSER_PATH, else Playwright's own browser, else one of the system's."""
    options = options_for(wanted, headless=headless)
    paths: list[str | None] = [None]  # Playwright's own
    if wanted.browser == "chromium":
        paths = _chromium_paths(headless)
    while True:
        try:
            return await launcher(**options, executable_path=paths.pop(0))
        except Error as error:
            if not (paths and _is_missing(error)):
                raise CheckError(_why_not(error, wanted.browser)) from None


def _chromium_paths(headless: bool) -> list[str | None]:
    chosen = os.environ.get("WEBFRESH_BROWSER_PATH")
    if not chosen:
        return [None, on_this_system(headless=headless)]
    path = shutil.which(chosen)
    if not path:
        raise CheckError(f"no browser is at WEBFRESH_BROWSER_PATH ({chosen}); fix it, or try --install-browser")
    return [path]


def _is_missing(error: Error) -> bool:
    return "Executable doesn't exist" in error.message or "is not found" in error.message


def _why_not(error: Error, name: str) -> str:
    said = error.message.lower()
    if _is_missing(error) and name == "chromium":
        return f"no browser was found; {INSTALL_HINT}"
    if _is_missing(error):
        return f"{name} was not found; run `webfresh --install-browser {name}`"
    if any(sign in said for sign in _NO_SANDBOX):
        return _SANDBOX_HINT
    if "xserver" in said or "x server" in said:
        return "the browser cannot open a window, as there is no display"
    return f"the browser did not start: {one_line(error.message, 200)}"
