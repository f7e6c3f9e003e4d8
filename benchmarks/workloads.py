"""What is served, and what changes from round to round. All of it is generated from fixed seeds."""

import io
import json
import random
import zipfile
import zlib
from collections.abc import Callable
from typing import NamedTuple

from server import ADDRESSES, HTTP, HTTPS

_seeded = random.Random(1)
_WORDS = ["".join(_seeded.choices("etaoinshrdlucmfwyp", k=_seeded.randint(2, 9))) for _ in range(5000)]
_ICON = (
    '<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="M12 2l3 7h7l-6 5 2 8-6-4-6 4 2-8-6-5h7z"/></svg>'
)


def marker(job: int, edition: int) -> str:
    """Stands in what changes, and so must stand in a tool's report."""
    return f"mark{job}x{edition}x"


def prose(seed: str, count: int) -> str:
    return " ".join(random.Random(seed).choices(_WORDS, k=count))


def pdf(pages: int, edition: int) -> bytes:
    """Nine paragraphs of five lines on each page."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(pages))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {pages}/Kids[{kids}]>>".encode()]
    objects.append(b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for number in range(pages):
        lines = [prose(f"{number} {line}", 12) for line in range(45)]
        if number == pages // 2:
            lines[20] = marker(0, edition)
        shown = "".join(f"({line}) Tj T* {'T* ' * (at % 5 == 4)}" for at, line in enumerate(lines))
        stream = zlib.compress(f"BT /F 10 Tf 12 TL 72 720 Td {shown}ET".encode())
        page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
        objects.append(page % (len(objects) + 2))
        objects.append(b"<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream" % (len(stream), stream))
    file = bytearray(b"%PDF-1.4\n")
    table = b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    trailer = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(file))
    return bytes(file + table + trailer)


def sheet(rows: int, edition: int) -> bytes:
    """An xlsx file, with a text and nine figures in each row."""
    lines = []
    for row in range(1, rows + 1):
        text = marker(0, edition) if row == rows // 2 else prose(str(row), 3)
        figures = "".join(f'<c r="{column}{row}"><v>{row * ord(column) % 9973}</v></c>' for column in "BCDEFGHIJ")
        lines.append(f'<row r="{row}"><c r="A{row}" t="inlineStr"><is><t>{text}</t></is></c>{figures}</row>')
    schemas = "http://schemas.openxmlformats.org"
    main = f'xmlns="{schemas}/spreadsheetml/2006/main" xmlns:r="{schemas}/officeDocument/2006/relationships"'
    link = (
        f'<Relationships xmlns="{schemas}/package/2006/relationships">'
        f'<Relationship Id="a" Type="{schemas}/officeDocument/2006/relationships/%s" Target="%s"/></Relationships>'
    )
    parts = {
        "_rels/.rels": link % ("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link % ("worksheet", "sheet.xml"),
        "xl/workbook.xml": f'<workbook {main}><sheets><sheet name="Rows" sheetId="1" r:id="a"/></sheets></workbook>',
        "xl/sheet.xml": f"<worksheet {main}><sheetData>{''.join(lines)}</sheetData></worksheet>",
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return file.getvalue()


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
    """Like real pages, mostly markup: inline scripts and styles, menus of many links, teasers and icons."""

    def links(name: str, count: int) -> str:
        return "".join(
            f'<li class="menu__item menu__item--{number % 7}"><a class="menu__link" href="/{name}/{number}?ref={name}"'
            f' data-track="{name}-{number}">{_ICON * (number % 4 == 0)}'
            f"<span>{prose(f'{name}{job} {number}', 2)}</span></a></li>\n"
            for number in range(count)
        )

    def section(number: int) -> str:
        seed = f"{job} {number}"
        return (
            f'<section class="block block--text" id="part-{number}"><div class="block__inner">'
            f"<h2>{prose('h' + seed, 4)}</h2>"
            f'<p class="text">{prose("a" + seed, 35)} <a href="/more/{number}">{prose("l" + seed, 3)}</a>'
            f" <strong>{number}.99</strong> {prose('b' + seed, 25)}</p>"
            f"<ul>{''.join(f'<li><span>{prose(seed + str(item), 7)}</span></li>' for item in range(3))}</ul>"
            "</div></section>\n"
        )

    teasers = "".join(
        f'<div class="card teaser"><a href="/story/{number}"><img src="/i/{number}.jpg" srcset="/i/{number}@2x.jpg 2x"'
        f' alt="" loading="lazy"><h3 class="card__title">{prose(f"t{job} {number}", 6)}</h3></a></div>\n'
        for number in range(60)
    )
    state = json.dumps([{"id": number, "slug": prose(f"s{job} {number}", 6)} for number in range(500)])
    style = "".join(f".c{number}{{margin:0 {number}px;color:#{number:06x}}}" for number in range(500))
    return {
        f"{job}.html": f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{job}</title>'
        f"<style>{style}</style></head><body><header><nav><ul>{links('nav', 160)}</ul></nav></header>"
        f'<main id="main"><h1>Page {job}</h1>'
        f"<p>{marker(job, edition)}</p>{''.join(map(section, range(30)))}</main>"
        f'<aside class="sidebar">{teasers}</aside>'
        f"<footer><ul>{links('footer', 80)}</ul></footer><script>window.state = {state}</script></body></html>"
    }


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
    own_keys: dict[str, object] | None = None  # for webfresh, in place of those that all the tools get
    with_changedetection: bool = False

    def url(self, job: int, name: str) -> str:
        port = HTTPS if self.scheme == "https" else HTTP
        return f"{self.scheme}://{ADDRESSES[job % len(ADDRESSES)]}:{port}/{self.folder}{name}"

    def changing(self) -> range:
        return range(0, self.count, self.changes_every) if self.changes_every else range(0)


WORKLOADS = [
    Workload("https-304", "500 HTTPS feeds of 30 kB, all 304", 500, feed),
    Workload("https-new", "300 HTTPS feeds, a new entry in each", 300, feed, 1),
    Workload("https-entries", "the same, with webfresh's feed filter", 300, feed, 1, own_keys={"filter": ["feed"]}),
    Workload("http-304", "2,000 plain-HTTP feeds, all 304", 2000, feed, scheme="http"),
    Workload("pages-tenth", "200 HTTPS pages of 125 kB, no validators, a tenth changed", 200, page, 10, folder="bare/"),
    Workload("pages-all", "the same, all changed", 200, page, 1, folder="bare/"),
    Workload(
        "content",
        "a tenth changed, with webfresh's content filter",
        200,
        page,
        10,
        folder="bare/",
        own_keys={"filter": ["content"]},
        with_changedetection=True,
    ),
    Workload("slow", "300 HTTPS feeds that answer after 100 ms", 300, feed, folder="slow/"),
    Workload("slow-100", "the same with 100 workers", 300, feed, folder="slow/", workers=100),
    Workload("one", "one feed (start-up)", 1, feed),
    Workload("list", "one list of 20,000 lines, a third changed", 1, long_list, 1),
    Workload("rendered", "12 JavaScript pages, all rendered", 12, application, 1, scheme="http"),
    Workload(
        "default-wait",
        "the same, with webfresh's default wait",
        12,
        application,
        1,
        scheme="http",
        own_keys={"use_browser": True, "filter": ["html2text"]},
    ),
    Workload("short-cut", "12 JavaScript pages, none changed", 12, application, scheme="http", warm_ups=2),
]
