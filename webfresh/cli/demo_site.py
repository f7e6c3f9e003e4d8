"""The demo's sample pages, as they are on each of a few days, and a server for them on loopback."""

import contextlib
import os
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from webfresh.util.text import digest

DAYS = 7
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


def pages_on(day: int) -> dict[str, str]:
    sharing = "We never pass it on." if day < 5 else "We may pass it on to our partners, for their advertising."
    terms = _TERMS.format(days=30 if day < 2 else 14, sharing=sharing, reads=1200 + 17 * (day > 2) + 45 * (day > 5))
    vacancies = [_VACANCY.format(*each) for each in enumerate(_VACANCIES[: 6 + day // 3])]
    entries = [_ENTRY.format(*each) for each in _RELEASES[: 1 + (day > 0) + (day > 4)]]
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
def serving(pages: dict[str, str]) -> Iterator[str]:
    """Gives the site's address. It serves what `pages` holds at the time."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = pages.get(self.path, "").encode()
            etag = f'"{digest(body)[:12]}"'
            is_known = self.headers["If-None-Match"] == etag
            self.send_response(404 if not body else 304 if is_known else 200)
            self.send_header("ETag", etag)
            self.end_headers()
            self.wfile.write(b"" if is_known else body)

        def log_message(self, *_: object) -> None:
            pass

    os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1"]))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
