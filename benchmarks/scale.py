"""Times the webfresh command alone, on small and large inputs, and prints a Markdown table."""

import hashlib
import json
import random
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import tools
import workloads
from server import ADDRESSES, HTTP, Nginx, serving

COMMAND = str(tools.ENVIRONMENTS / "webfresh" / "bin" / "webfresh")


class Case:
    def __init__(self, nginx: Nginx, jobs: Iterable[dict[str, object]]) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=nginx.folder))
        (self.folder / "jobs.yaml").write_text("".join(f"- {json.dumps(job)}\n" for job in jobs))

    def run(self, *args: str, title: str = "") -> None:
        cost, _ = tools.measure([COMMAND, *args], self.folder, {"XDG_CONFIG_HOME": str(self.folder)})
        if title:
            print(f"| {title} | {cost.wall:.2f} | {cost.megabytes:.0f} |", flush=True)


def url(name: str, job: int = 0) -> str:
    return f"http://{ADDRESSES[job % len(ADDRESSES)]}:{HTTP}/{name}?{job}"


def lists(nginx: Nginx) -> None:
    nginx.put("small.txt", workloads.prose("small", 100))
    for count in (10_000, 100_000):
        case = Case(
            nginx, ({"name": f"Job {job}", "url": url("small.txt", job), "every": "1d"} for job in range(count))
        )
        case.run(title=f"{count:,} jobs, first run")
        case.run("--force", title=f"{count:,} jobs, all 304")
        case.run(title=f"{count:,} jobs, none due")
        case.run("--list", title=f"{count:,} jobs, `--list`")


def mirror(nginx: Nginx) -> None:
    with (nginx.www / "huge.bin").open("wb") as file:
        file.truncate(1_000_000_000)
    case = Case(nginx, [{"url": url("huge.bin"), "file": "huge.bin"}])
    case.run(title="a 1 GB mirror")
    case.run(title="the same, 304")
    (case.folder / "huge.bin").unlink()


def diffs(nginx: Nginx) -> None:
    def lines(count: int, edition: int) -> str:
        stable, changing = random.Random(0), random.Random(edition)
        return "\n".join(f"line {(changing if at % 2 else stable).randrange(100)}" for at in range(count))

    def tree(edition: int) -> str:
        return json.dumps([{"id": at, "price": edition * (at % 10 == 0)} for at in range(100_000)])

    samples: list[tuple[str, Callable[[int], str], str]] = [
        ("20,000 lines of 100 kinds, half changed", lambda edition: lines(20_000, edition), "unified"),
        *(
            ("200,000 such lines", lambda edition: lines(200_000, edition), each)
            for each in ("unified", "wdiff", "table")
        ),
        ("one 5 MB line, half changed", lambda edition: lines(640_000, edition).replace("\n", " "), "wdiff"),
        ("100,000 JSON objects, a tenth changed", tree, "deepdiff"),
    ]
    for title, content, differ in samples:
        case = Case(nginx, [{"url": url("diff.txt"), "differ": differ}])
        for edition in (1, 2):
            nginx.put("diff.txt", content(edition))
            case.run(title=f"`{differ}`: {title}" * (edition == 2))


def filters(nginx: Nginx) -> None:
    page, feed = workloads.page(0, 0)["0.html"], workloads.feed(0, 100)["0.xml"]
    head, items = feed.removesuffix("</channel></rss>").split("\n<item>", 1)
    nginx.put("big.html", page[: page.index("<header")] + page[page.index("<header") : page.index("</body>")] * 70)
    nginx.put(
        "big.xml",
        head + "".join(f"<item>{items}".replace("org/0/", f"org/{n}/") for n in range(330)) + "</channel></rss>",
    )
    nginx.put("big.json", json.dumps([{"id": at, "text": workloads.prose(str(at), 12)} for at in range(100_000)]))
    nginx.put("big.txt", "\n".join(f"{at},{workloads.prose(str(at), 7)}" for at in range(200_000)))
    selectors = [{"css": ".card h3"}, {"xpath": "//li/a/@href"}, {"element-by-class": "card"}]
    on_lines = ["sort", {"grep": "ab"}, {"re.sub": "[0-9]+"}, "remove-duplicate-lines", {"csv2text": "{1}"}]
    for name, steps in {
        "html": [*selectors, "content", "items", "html2text", {"html2text": "re"}, "beautify", "absolute_links"],
        "xml": ["feed", "format-xml"],
        "json": ["format-json", {"jq": ".[].id"}, "jsontoyaml"],
        "txt": [*on_lines, "hexdump", {"shellpipe": "cat"}],
    }.items():
        for step in steps:
            label = step if isinstance(step, str) else "{}: {}".format(*next(iter(step.items())))
            Case(nginx, [{"url": url(f"big.{name}"), "filters": [step]}]).run(title=f"`{label}` on 10 MB of {name}")


def documents(nginx: Nginx) -> None:
    samples: list[tuple[str, str, Callable[[int], bytes]]] = [
        ("a PDF of 500 pages", "big.pdf", lambda edition: workloads.pdf(500, edition)),
        ("a sheet of 100,000 rows and 10 columns", "big.xlsx", lambda edition: workloads.sheet(100_000, edition)),
    ]
    for title, name, content in samples:
        case = Case(nginx, [{"url": url(name), "filters": ["content"]}])
        for edition in (1, 2):
            nginx.put(name, content(edition))
            case.run(title=f"`content` on {title}, with one line changed" * (edition == 2))


def publishing(nginx: Nginx) -> None:
    case = Case(nginx, ({"name": f"Job {job}", "url": url("many.txt", job)} for job in range(5000)))
    for edition in (1, 2):
        nginx.put("many.txt", f"{workloads.prose('many', 100)}\nedition {edition}\n")
        case.run()
    case.run("--html", "site", "--atom", "feed.xml", title="5,000 jobs, a run that writes the whole site")
    case.run("--html", "site", "--atom", "feed.xml", title="the same, with nothing changed")
    case.run("--changes", title="`--changes`, 5,000 of them")
    case.run("--dump-history", "1", title="`--dump-history` of one of them")

    case = Case(nginx, ({"url": url("many.txt", job), "treat_new_as_changed": True} for job in range(1000)))
    report = {
        "webhook": {"webhook_url": url("hook"), "separate": True},
        "email": {"from": "a@a.test", "to": "b@a.test", "method": "sendmail", "sendmail": {"path": "true"}},
    }
    (case.folder / "config.yaml").write_text(json.dumps({"report": report}))
    case.run("--config", "config.yaml", title="1,000 changes, as one mail and as 1,000 webhook calls")


def sites(nginx: Nginx) -> None:
    for count in (1000, 10_000):
        nginx.put("page.html", "<main><h1>A page</h1><p>{}</p></main>".format(workloads.prose("page", 300)))
        origin = url("").partition("?")[0]
        locations = "".join(f"<url><loc>{origin}page.html?page={number}</loc></url>" for number in range(count))
        nginx.put("map.xml", f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{locations}</urlset>')
        case = Case(nginx, [{"url": url("map.xml"), "filters": ["items"], "each": True, "max_pages": count}])
        case.run(title=f"`each` on a sitemap of {count:,} pages, first run")
        case.run(title="the same, all 304")
        case = Case(nginx, ({"url": f"{origin}page.html?page={n}", "filters": ["content"]} for n in range(count)))
        case.run()
        case.run(title=f"the same pages as {count:,} jobs, all 304")


def importing(nginx: Nginx) -> None:
    case = Case(nginx, ({"url": url("a", job)} for job in range(5000)))
    with sqlite3.connect(case.folder / "cache.db") as database:
        database.execute("CREATE TABLE CacheEntry (id INTEGER PRIMARY KEY, guid, timestamp, data, tries, etag)")
        text = workloads.long_list(0, 0)["0.txt"][:5000]
        rows = ((hashlib.sha1(url("a", at // 10).encode()).hexdigest(), at, f"{text}\n{at}") for at in range(50_000))
        database.executemany("INSERT INTO CacheEntry VALUES (NULL, ?, ?, ?, 0, NULL)", rows)
    case.run("--import-history", "cache.db", title="`--import-history` of 50,000 versions of 5 kB")
    outlines = "".join(f'<outline text="Feed {job}" xmlUrl="{url("feed", job)}"/>' for job in range(5000))
    (case.folder / "feeds.opml").write_text(f"<opml><body>{outlines}</body></opml>")
    case.run("--import-opml", "feeds.opml", title="`--import-opml` of 5,000 feeds, onto 5,000 jobs")


def main() -> None:
    tools.install("webfresh")
    print("| Case | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as nginx:
        for group in (lists, mirror, diffs, filters, documents, sites, publishing, importing):
            if group.__name__ in sys.argv[1:] or not sys.argv[1:]:
                group(nginx)


if __name__ == "__main__":
    main()
