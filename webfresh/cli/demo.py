"""`--demo`: the real pipeline, on sample pages that this process serves on loopback."""

import contextlib
import os
import tempfile
import threading
from argparse import Namespace
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from webfresh import api
from webfresh.cli import console
from webfresh.config import editing
from webfresh.model.changes import Event
from webfresh.report import text
from webfresh.store import timeline, upkeep
from webfresh.store.archive import Archive
from webfresh.util.text import digest

_DAYS = 7
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<style>body {{ margin: 0; font: 16px/1.55 system-ui, sans-serif; color: #23282d }} a {{ color: #a3480f }}
nav, footer {{ padding: 14px 32px; background: #23364d; color: #fff }} nav a {{ margin-left: 20px; color: inherit }}
main, aside {{ max-width: 620px; margin: 24px 32px }} aside {{ color: #667 }} td, th {{ padding: 3px 24px 3px 0 }}
th {{ text-align: left }} .offer {{ padding: 4px 20px 20px; border-radius: 10px; background: #f8f1e7 }}
.offer b {{ font-size: 28px }} button {{ padding: 9px 22px; border: 0; background: #a3480f; color: #fff }}</style>
<nav><b>Harbour Stores</b><a href="/kettle">Shop</a><a href="/terms">Terms</a><a href="/vacancies">Vacancies</a></nav>
<main><h1>{title}</h1>{main}</main><aside>{visitors} people have visited today.</aside>
<footer>Sample pages, served by webfresh on this machine</footer></html>"""
_KETTLE = """<p>A kettle of brushed steel for any hob, with a whistle that can be heard in the garden.</p>
<div class="offer"><p>Price: <b>{price} EUR</b></p><p class="stock">In stock</p><button>Add to cart</button></div>
<h2>Details</h2><table class="details"><tr><th>Capacity<td>1.7 litres<tr><th>Weight<td>940 g
<tr><th>Guarantee<td>5 years</table><h2>Delivery</h2><p>Ordered before noon, it leaves us the same day.</p>"""
_TERMS = """<p>These terms apply to every order that you place with us, in the shop or on this site.</p>
<h2>Returns</h2><p>You may return any item within {days} days of its delivery, and we will refund its price.</p>
<h2>Your data</h2><p>We keep your address for as long as you have an account. {sharing}</p>
<p>These terms have been read {reads} times.</p>"""
_VACANCY = "<li><h2><a href='/vacancies/{0}'>{1}</a></h2><p>Full time, in our office by the harbour.</p></li>"
_VACANCIES = (
    "Buyer for kitchen goods", "Warehouse team leader", "Customer service agent", "Delivery driver, early shift",
    "Product photographer", "Accountant, payables", "Backend developer (Python)", "Shop manager, Old Town",
)  # fmt: skip
_ENTRY = "<item><title>Version {0}</title><link>https://example.org/{0}</link><description>{1}</description></item>"
_RELEASES = (("2.0", "A new parser."), ("2.1", "Starts twice as fast."), ("2.2", "Reads sitemaps."))
_PRICES = ("39.95", "34.95", "34.95", "41.95", "37.95", "37.95", "32.95", "29.95")
_RETURN_DAYS = (30, 30, 14, 14, 14, 14, 14, 14)
_READS = (1200, 1200, 1200, 1217, 1217, 1217, 1262, 1262)
_RELEASED = (1, 2, 2, 2, 2, 3, 3, 3)


def do_demo(args: Namespace) -> int:
    pages: dict[str, str] = {}
    with _serving(pages) as site, tempfile.TemporaryDirectory() as folder:
        jobs: list[dict[str, Any]] = [
            {"name": "Kettle", "url": f"{site}/kettle", "filters": ["price"], "tags": ["shop"]},
            {"name": "Releases", "url": f"{site}/releases.xml", "filters": ["feed"], "tags": ["work"]},
            {"name": "Terms", "url": f"{site}/terms", "filters": ["content"], "tags": ["shop"]},
            {"name": "Vacancies", "url": f"{site}/vacancies", "filters": ["items"], "tags": ["work"]},
        ]
        if args.serve is None:
            return _print_runs(jobs[:3], pages, folder)
        return _serve(args, jobs, pages, Path(folder))


def _print_runs(jobs: list[dict[str, Any]], pages: dict[str, str], folder: str) -> int:
    paint = text.Paint(console.color_mode())
    status = 0
    listed = api.build(jobs, database=os.path.join(folder, "demo.db"), config={"display": {"new": False}})
    for title, day in (
        ("Run 1: everything is new", 0),
        ("Run 2: nothing has changed, so nothing is downloaded", 0),
        ("Run 3: the price has dropped, and the feed has a new entry", 1),
    ):
        pages.update(_pages_on(day))
        events: list[Event] = []
        print(paint(title, "bold"))
        for result in sorted(api.run(listed, report=events.extend), key=lambda result: result.index):
            print(f"  {result.name:9} {result.http_status}  {paint(result.status, result.status)}")
            if result.status == "error":
                status = 1
        print()
        if events:
            print(text.render(events, listed.style, paint))
    print("See it in the app:  webfresh --demo --serve\nWatch something of your own:  webfresh --add URL")
    return status


def _serve(args: Namespace, jobs: list[dict[str, Any]], pages: dict[str, str], folder: Path) -> int:
    """With a week of history, and none of the user's files."""
    from webfresh.cli.serve import serve
    from webfresh.web.access import new_token

    job_file = folder / "jobs.yaml"
    config = folder / "config.yaml"
    job_file.write_text(editing.dump([job | {"every": "1h"} for job in jobs]), encoding="utf-8")
    config.touch(0o600)
    listed = api.load(job_file)
    for day in range(_DAYS):
        with Archive(listed.jobs, listed.databases, "exclusive") as archive:
            if day < _DAYS - 1:
                timeline.mark_read(archive)
            upkeep.backdate(archive, 22.3 * 3600)
        pages.update(_pages_on(day))
        list(api.run(listed, force=True))
    pages.update(_pages_on(_DAYS))  # for "Check now" to find
    vars(args).update(jobs=[str(job_file)], config=str(config), database=None, hooks=[])
    with console.Stop().on_signals() as stop:
        return serve(args, stop, new_token())


def _pages_on(day: int) -> dict[str, str]:
    sharing = "We never pass it on."
    if day >= 5:
        sharing = "We may pass it on to our partners, for their advertising."
    terms = _TERMS.format(days=_RETURN_DAYS[day], sharing=sharing, reads=_READS[day])
    vacancies = [_VACANCY.format(*each) for each in enumerate(_VACANCIES[: 6 + day // 3])]
    entries = [_ENTRY.format(*each) for each in _RELEASES[: _RELEASED[day]]]
    pages = {
        "/kettle": ("Steel kettle", _KETTLE.format(price=_PRICES[day])),
        "/terms": ("Terms of sale", terms),
        "/vacancies": ("Vacancies", f"<ul>{''.join(reversed(vacancies))}</ul>"),
    }
    return {
        **{path: _PAGE.format(title=title, main=main, visitors=12 + 19 * day) for path, (title, main) in pages.items()},
        "/releases.xml": f"<rss version='2.0'><channel><title>Releases</title>{''.join(entries[::-1])}</channel></rss>",
    }


@contextlib.contextmanager
def _serving(pages: dict[str, str]) -> Iterator[str]:
    """Gives the site's address. It serves what `pages` holds at the time."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = pages.get(self.path, "").encode()
            etag = f'"{digest(body)[:12]}"'
            if not body:
                self.send_response(404)
            elif self.headers["If-None-Match"] == etag:
                self.send_response(304)
                body = b""
            else:
                self.send_response(200)
            self.send_header("ETag", etag)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1"]))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
