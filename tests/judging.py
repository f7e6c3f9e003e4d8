"""Pages through `content` and the comparison, with no server and no database."""

import webfresh
from webfresh.compare.examine import examine
from webfresh.model.responses import Body, ResponseInfo
from webfresh.model.state import State, Stored
from webfresh.util.text import digest

URL = "https://a.test/d/page"
JOB = webfresh.build([{"url": URL, "filters": ["content"]}], database="unused").jobs[0]


def checks(*pages, **keys):
    """What each check after the first finds."""
    job = JOB
    if keys:
        job = webfresh.build([{"url": URL, "filters": ["content"], **keys}], database="unused").jobs[0]
    stored = Stored()
    found = []
    for page in map(str.encode, pages):
        seen = examine(
            job, stored, Body(page, digest(page), len(page), "text/html; charset=utf-8", URL), ResponseInfo()
        )
        found.append(seen)
        baseline, known = stored.baseline, stored.state.digest
        if seen.snapshot:
            baseline, known = seen.snapshot.content, seen.snapshot.digest
        stored = Stored(State(digest=known, origin=seen.origin), baseline, seen.raw, aside=seen.aside)
    return found[1:]


def verdict(seen):
    if seen.change:
        return "news"
    return "minor" if seen.minor else "none"


def judged(old, new=None, **keys):
    """With one page, the change is that its 77 becomes 88."""
    return verdict(*checks(old, new or old.replace("77", "88"), **keys))
