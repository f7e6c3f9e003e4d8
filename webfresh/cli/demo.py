"""`--demo`: the real pipeline, on sample pages that this process serves on loopback."""

import os
import tempfile
import threading
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from webfresh import api
from webfresh.cli import console
from webfresh.model.events import Event
from webfresh.report import text
from webfresh.util.text import digest

_SHOP = """<html><body><h1>Steel kettle</h1><p>{visitors} people are looking at this</p>
<div class="offer"><p>Price: <b>{price} EUR</b></p><p>{stock}</p></div></body></html>"""
_FEED = "<rss version='2.0'><channel><title>Releases</title>{}</channel></rss>"
_ENTRY = "<item><title>Version {0}</title><link>https://example.org/{0}</link><description>{1}</description></item>"
_OLD_ENTRY = _ENTRY.format("2.0", "A new parser.")
_BEFORE = {
    "/kettle": _SHOP.format(visitors=12, price="39.50", stock="In stock"),
    "/releases.xml": _FEED.format(_OLD_ENTRY),
    "/terms.txt": "Be kind.\n",
}
_AFTER = _BEFORE | {
    "/kettle": _SHOP.format(visitors=31, price="34.90", stock="In stock"),
    "/releases.xml": _FEED.format(_ENTRY.format("2.1", "Starts twice as fast.") + _OLD_ENTRY),
}


def do_demo(args: Namespace) -> int:
    pages = dict(_BEFORE)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = pages.get(self.path, "").encode()
            etag = f'"{digest(body)[:12]}"'
            is_known = self.headers["If-None-Match"] == etag
            self.send_response(304 if is_known else 200)
            self.send_header("ETag", etag)
            self.end_headers()
            self.wfile.write(b"" if is_known else body)

        def log_message(self, *_: object) -> None:
            pass

    paint, failures = text.Paint(console.color_mode()), 0
    os.environ["no_proxy"] = "127.0.0.1"
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        jobs: list[dict[str, object]] = [
            {"name": "Kettle", "url": f"{site}/kettle", "filters": [{"css": ".offer"}, "html2text"]},
            {"name": "Releases", "url": f"{site}/releases.xml", "filters": ["feed"]},
            {"name": "Terms", "url": f"{site}/terms.txt"},
        ]
        listed = api.build(jobs, database=os.path.join(folder, "demo.db"), config={"display": {"new": False}})
        for title, served in (
            ("Run 1: everything is new", _BEFORE),
            ("Run 2: nothing has changed, so nothing is downloaded", _BEFORE),
            ("Run 3: the price has dropped, and the feed has a new entry", _AFTER),
        ):
            pages.update(served)
            events: list[Event] = []
            print(paint(title, "bold"))
            for result in sorted(api.run(listed, report=events.extend), key=lambda result: result.index):
                print(f"  {result.name:9} {result.http_status}  {paint(result.status, result.status)}")
                failures += result.status == "error"
            print("\n" + text.render(events, listed.style, paint) if events else "")
        server.shutdown()
    print("Now watch something of your own:  webfresh --add URL")
    return 1 if failures else 0
