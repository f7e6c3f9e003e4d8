"""What is served, and what changes from round to round. All of it is generated from fixed seeds."""

import random
from collections.abc import Callable
from typing import NamedTuple

from server import ADDRESSES, HTTP, HTTPS

_seeded = random.Random(1)
_WORDS = ["".join(_seeded.choices("etaoinshrdlucmfwyp", k=_seeded.randint(2, 9))) for _ in range(5000)]


def marker(job: int, edition: int) -> str:
    """Stands in what changes, and so must stand in a tool's report."""
    return f"mark{job}x{edition}x"


def prose(seed: str, count: int) -> str:
    return " ".join(random.Random(seed).choices(_WORDS, k=count))


def feed(job: int, edition: int) -> dict[str, str]:
    items = "".join(
        f"<item>\n<title>{marker(job, number)} {prose(f't{job} {number}', 6)}</title>\n"
        f"<link>https://example.org/{job}/{number}</link>\n<guid>https://example.org/{job}/{number}</guid>\n"
        f"<pubDate>Mon, 01 Jan 2024 10:{number % 60:02}:00 GMT</pubDate>\n"
        f"<description>&lt;p&gt;{prose(f'{job} {number}', 112)}&lt;/p&gt;</description>\n</item>\n"
        for number in range(edition, edition - 30, -1)
    )
    head = f"<title>Feed {job}</title><link>https://example.org/</link><description>A feed</description>"
    document = f'<?xml version="1.0" encoding="utf-8"?>\n<rss version="2.0"><channel>{head}\n{items}</channel></rss>'
    return {f"{job}.xml": document}


def page(job: int, edition: int) -> dict[str, str]:
    def cards(name: str, count: int) -> str:
        return "".join(
            f'<div class="card"><h3><a href="/{name}/{number}">{prose(f"h{name}{job} {number}", 4)}</a></h3>'
            f"<p>{prose(f'{name}{job} {number}', 30)} <b>{number}.99</b></p></div>\n"
            for number in range(count)
        )

    main = f'<div id="main"><p>{marker(job, edition)}</p>{cards("main", 80)}</div>'
    head = f"<head><title>{job}</title></head>"
    return {f"{job}.html": f"<!doctype html><html>{head}<body>{main}{cards('side', 245)}</body></html>"}


def long_list(job: int, edition: int) -> dict[str, str]:
    lines = (f"{number} {prose(f'{number} {edition * (number % 3 == 0)}', 5)}" for number in range(20_000))
    return {f"{job}.txt": "\n".join((marker(job, edition), *lines, ""))}


def application(job: int, edition: int) -> dict[str, str]:
    # The document changes too, since webchanges takes a 304 on it for no change.
    script = f"fetch('{job}.json').then(r => r.json()).then(d => app.innerHTML = `<p class=done>${{d.text}}</p>`)"
    return {
        f"{job}.html": f"<!doctype html><!-- {edition} --><div id=app></div><script>{script}</script>",
        f"{job}.json": f'{{"text": "{marker(job, edition)}"}}',
    }


class Workload(NamedTuple):
    key: str
    title: str
    count: int
    content: Callable[[int, int], dict[str, str]]
    changes_every: int = 0  # each so-manieth job changes in a round
    scheme: str = "https"
    folder: str = ""
    workers: int | None = None
    warm_ups: int = 1
    parses_feeds: bool = False

    def url(self, job: int, name: str) -> str:
        port = HTTPS if self.scheme == "https" else HTTP
        return f"{self.scheme}://{ADDRESSES[job % len(ADDRESSES)]}:{port}/{self.folder}{name}"

    def changing(self) -> range:
        return range(0, self.count, self.changes_every) if self.changes_every else range(0)


WORKLOADS = [
    Workload("https-304", "500 HTTPS feeds of 30 kB, all 304", 500, feed),
    Workload("https-new", "300 HTTPS feeds, a new entry in each", 300, feed, 1),
    Workload("https-entries", "the same, with webfresh's feed filter", 300, feed, 1, parses_feeds=True),
    Workload("http-304", "2,000 plain-HTTP feeds, all 304", 2000, feed, scheme="http"),
    Workload("pages-tenth", "200 HTTPS pages of 100 kB, no validators, a tenth changed", 200, page, 10, folder="bare/"),
    Workload("pages-all", "the same, all changed", 200, page, 1, folder="bare/"),
    Workload("slow", "300 HTTPS feeds that answer after 100 ms", 300, feed, folder="slow/"),
    Workload("slow-100", "the same with 100 workers", 300, feed, folder="slow/", workers=100),
    Workload("one", "one feed (start-up)", 1, feed),
    Workload("list", "one list of 20,000 lines, a third changed", 1, long_list, 1),
    Workload("rendered", "12 JavaScript pages, all rendered", 12, application, 1, scheme="http"),
    Workload("undrawn", "the same, none changed", 12, application, scheme="http", warm_ups=2),
]
