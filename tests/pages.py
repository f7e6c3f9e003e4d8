"""Small JavaScript pages, and jobs that render them."""

import re

import webfresh
from webfresh.model.browser import RenderHints

AGAIN = RenderHints(is_first=False)
SHOW = "fetch('{}').then(r => r.text()).then(t => out.textContent = t)"
LOADING = "<p id=out>Loading</p>"


def page(script, body="<p id=out></p>"):
    return f"<!doctype html><body>{body}<script>{script}</script>"


def rendered(url, **keys):
    return {"url": url, "use_browser": True, "filters": ["html2text"], **keys}


def job(url, **keys):
    return webfresh.build([{"url": url, "use_browser": True, **keys}], database="unused").jobs[0]


def words(rendering):
    return re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", rendering.body.data.decode()).split()


def elsewhere(url):
    return url.replace("127.0.0.1", "localhost")


def app(site, **keys):
    site.put("/data", "one")
    site.put("/app.js", SHOW.format("/data"))
    return rendered(site.put("/app.html", "<!doctype html><p id=out></p><script src=app.js></script>"), **keys)


def texts(wf):
    """Run, and return each job's text or error."""
    results = wf.results()
    return [
        result.error or wf("--dump-history", result.index).out.rpartition("\n===")[2].partition("\n")[2].strip()
        for result in results
    ]
