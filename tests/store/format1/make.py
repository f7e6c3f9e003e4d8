"""Writes history.sqlite with a released webfresh: python -m tests.store.format1.make PATH/TO/webfresh

The one here is from version 1.0.0 (commit 2dad821). Its jobs name a host that exists only behind the proxy.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.server import Site

KETTLE = '<script type="application/ld+json">{{"@type": "Product", "offers": {{"price": "{}", "priceCurrency": "EUR"}}}}</script>'
APP = "<p id=out></p><iframe src=frame.html></iframe><script>fetch('data').then(r => r.text()).then(t => out.textContent = t)</script>"


def serve(site, edition):
    """The pages as they stood at the first run (1) and at the last (2)."""
    entries = "".join(
        f"<item><title>Entry {n}</title><link>http://site.test/{n}</link><description>Text {n}</description></item>"
        for n in (edition + 1, edition)
    )
    for path, body in {
        "text.txt": f"line\nedition {edition}\n",
        "page.html": f"<h1>Head {edition}</h1><p>Story 123456</p>",
        "feed": f"<rss><channel>{entries}</channel></rss>",
        "kettle.html": KETTLE.format(45 - 5 * edition),
        "mirror.bin": b"\0binary",
        "app.html": APP,
        "frame.html": "<p>In a frame",
        "data": f"data {edition}",
    }.items():
        site.put(f"http://site.test/{path}", body)


def make(home, serve):
    site = Site()
    with tempfile.TemporaryDirectory() as folder:
        for name in ("jobs.yaml", "config.yaml"):
            shutil.copy(home / name, folder)
        for edition, status in ((1, 200), (2, 503)):
            serve(site, edition)
            site.answer("/hook", status)
            variables = {"PROXY": site.origin, "HOOK": f"{site.origin}/hook", "TOKEN": "a-real-secret"}
            subprocess.run([sys.argv[1], "--config", "config.yaml", "--force"], cwd=folder, env=os.environ | variables)
        shutil.copyfile(Path(folder, "jobs.webfresh.db"), home / "history.sqlite")


if __name__ == "__main__":
    make(Path(__file__).parent, serve)
