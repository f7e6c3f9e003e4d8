"""Times the webfresh command alone, on small and large inputs, and prints a Markdown table."""

import contextlib
import hashlib
import json
import os
import random
import secrets
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import tools
import workloads
from server import ADDRESSES, HTTP, Nginx, free_port, serving
from tools import COMMAND

CACHE = "CREATE TABLE CacheEntry (id INTEGER PRIMARY KEY, guid, timestamp, data, tries, etag)"  # as urlwatch has it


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


def paging(nginx: Nginx) -> None:
    for pages in (10, 100):
        for page in range(pages):
            numbers = range(50 * page, 50 * page + 50)
            rows = "".join(f"<li><a href=/job/{each}>{workloads.prose(str(each), 6)}</a>" for each in numbers)
            following = f"<a rel=next href=list{page + 1}.html>Next</a>" if page + 1 < pages else ""
            nginx.put(f"list{page}.html", f"<main><h1>Vacancies</h1><ul>{rows}</ul>{following}</main>")
        case = Case(nginx, [{"url": url("list0.html"), "filters": ["items"], "paginate": pages}])
        case.run(title=f"`paginate` over {pages} pages of 50 entries")


def minor_changes(nginx: Nginx) -> None:
    case = Case(nginx, ({"url": url("minor.html", job), "filters": ["content"]} for job in range(1000)))
    for edition in range(11):
        text = workloads.prose("minor", 300)
        nginx.put("minor.html", f"<main><h1>A page</h1><p>{text}</main><footer>{100 + edition} visitors</footer>")
        case.run(title="1,000 small pages, each with a minor change" * (edition == 10))
    case.run("--changes", "--minor", title="`--changes --minor`, 10,000 of them")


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
        database.execute(CACHE)
        text = workloads.long_list(0, 0)["0.txt"][:5000]
        rows = ((hashlib.sha1(url("a", at // 10).encode()).hexdigest(), at, f"{text}\n{at}") for at in range(50_000))
        database.executemany("INSERT INTO CacheEntry VALUES (NULL, ?, ?, ?, 0, NULL)", rows)
    case.run("--import-history", "cache.db", title="`--import-history` of 50,000 versions of 5 kB")
    outlines = "".join(f'<outline text="Feed {job}" xmlUrl="{url("feed", job)}"/>' for job in range(5000))
    (case.folder / "feeds.opml").write_text(f"<opml><body>{outlines}</body></opml>")
    case.run("--import-opml", "feeds.opml", title="`--import-opml` of 5,000 feeds, onto 5,000 jobs")


def a_year(case: Case, jobs: int = 1000, versions: int = 100) -> None:
    """Texts of 6 kB, in each version of which one line is written anew."""

    def rows() -> Iterator[tuple[str, float, str]]:
        for job in range(jobs):
            lines = [workloads.prose(f"{job} {line}", 14) for line in range(60)]
            for version in range(versions):
                lines[version * 7 % 60] = f"{workloads.marker(job, version)} {workloads.prose(f'{job}/{version}', 13)}"
                age = (versions - version - job / jobs) / versions * 365 * 86400
                yield hashlib.sha1(url("year.txt", job).encode()).hexdigest(), time.time() - age, "\n".join(lines)

    with contextlib.closing(sqlite3.connect(case.folder / "cache.db")) as database, database:
        database.execute(CACHE)
        database.executemany("INSERT INTO CacheEntry VALUES (NULL, ?, ?, ?, 0, NULL)", rows())
    case.run("--import-history", "cache.db")
    (case.folder / "cache.db").unlink()


def history(nginx: Nginx) -> None:
    nginx.put("year.txt", "gone")
    case = Case(nginx, ({"name": f"Job {job}", "url": url("year.txt", job), "every": "1w"} for job in range(1000)))
    a_year(case)
    case.run("--search", "anything", title="a year of history (1,000 jobs, 100,000 versions): indexing it all")
    case.run("--search", workloads.marker(500, 50), title="the same, `--search` for a rare word")
    case.run("--search", "e", title="the same, `--search` for one letter")
    case.run("--show", "500", "1", title="the same, `--show`")
    case.run("--backup", "backup.db", title="the same, `--backup`")
    case.run("--export", "export", title="the same, `--export`")
    case.run(title="the same, a run in which every job changes")
    print(f"| the same, the app's slowest page | {slowest_page(case):.2f} | |", flush=True)


def slowest_page(case: Case) -> float:
    token = secrets.token_hex(16)
    port = free_port()
    variables = os.environ | {"XDG_CONFIG_HOME": str(case.folder), "WEBFRESH_TOKEN": token}

    def get(path: str) -> bytes:
        request = Request(f"http://127.0.0.1:{port}{path}", headers={"Authorization": f"Bearer {token}"})
        with urlopen(request) as response:
            return bytes(response.read())

    with subprocess.Popen(
        [COMMAND, "--serve", str(port)], cwd=case.folder, env=variables, stdout=subprocess.PIPE
    ) as app:
        try:
            assert app.stdout and app.stdout.readline()
            job = "/jobs/" + json.loads(get("/api/jobs"))["jobs"][0]["id"]
            paths = ("/", "/?q=nothing", "/jobs?sort=changed", job, f"{job}/compare", "/history?q=e")
            return max(timeit.timeit(partial(get, path), number=3) / 3 for path in paths)
        finally:
            app.terminate()


def migration(nginx: Nginx) -> None:
    """The tests' database of format 2, with as many more jobs and versions as a year of history has."""
    case = Case(nginx, [{"url": url("hook")}])
    path = shutil.copy(tools.ROOT / "tests/store/format2/history.sqlite", case.folder / "jobs.webfresh.db")
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TEMP TABLE n AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000) SELECT i FROM n;
            INSERT INTO jobs (id, location, given_id, source, traits, state, fingerprints)
                SELECT 100 + i, location || i, '', source, traits, state, 2 FROM n, jobs WHERE id = 1;
            INSERT INTO versions
                SELECT 100 + job.i, version.i, time, kind, digest, value, change, randomblob(3000), NULL
                FROM n AS job, n AS version, versions WHERE version.i <= 100 AND versions.job = 1 AND number = 2;
            UPDATE about SET last_row = 1100;
        """)
    case.run(title="the first run on 100,000 versions of format 2")


GROUPS = (
    lists, mirror, diffs, filters, documents, paging, minor_changes, sites, publishing, importing, history, migration,
)  # fmt: skip


def main() -> None:
    tools.install("webfresh")
    print("| Case | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as nginx:
        for group in GROUPS:
            if group.__name__ in sys.argv[1:] or not sys.argv[1:]:
                group(nginx)


if __name__ == "__main__":
    main()
