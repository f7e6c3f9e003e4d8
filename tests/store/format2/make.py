"""Writes history.sqlite with a released webfresh: python -m tests.store.format2.make PATH/TO/webfresh

The one here is from version 2.0.1 (commit d5a1dee).
"""

import io
from pathlib import Path

from PIL import Image

from tests.store.format1 import make as first

TERMS = """<main><h1>Terms</h1><p>These terms hold for everyone who orders from the shop,
and a return is <a href="/returns?utm_source=a">free</a> for {} days.</p></main>"""
STORY = """<nav><a href="/{0}">Offer {0}</a> <a href="/help">Help</a></nav>
<main><h1>Our story</h1><p>We have mended kettles in the same workshop for three generations.</p></main>"""


def serve(site, edition):
    """The pages as they stood at the first run (1) and at the last (2)."""
    first.serve(site, edition)
    posts = "".join(f'<li><a href="/post/{n}">A welder is wanted for hall {n}</a>' for n in range(edition + 6, 0, -1))
    picture = io.BytesIO()
    Image.new("RGB", (40, 40), (80 * edition, 0, 0)).save(picture, "PNG")
    site.put("http://site.test/a.png", picture.getvalue(), kind="image/png")
    for path, body in {
        "terms.html": TERMS.format(10 * edition),
        "story.html": STORY.format("abc"[edition - 1]),
        "list.html": f"<main><h1>Vacancies</h1><ul>{posts}</ul></main>",
        "map.xml": "<urlset><url><loc>http://site.test/terms.html</loc></url></urlset>",
    }.items():
        site.put(f"http://site.test/{path}", body)


if __name__ == "__main__":
    first.make(Path(__file__).parent, serve)
