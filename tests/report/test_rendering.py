import email
import email.policy
import io
from html import escape
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml.html import fromstring
from msgspec.structs import replace
from PIL import Image
from playwright.sync_api import sync_playwright

import webfresh
from tests.compare.test_summaries import TEXTS, change_of
from tests.conftest import filtered
from webfresh.compare.diff import words
from webfresh.compare.diff.unified import hunks, split
from webfresh.model.changes import Change, Event
from webfresh.model.entries import Entry
from webfresh.model.images import Encoded, Picture, Region
from webfresh.model.settings import Style
from webfresh.notify.mail import Email
from webfresh.notify.messages import Composer, shortened
from webfresh.report import html, layout, text
from webfresh.report.history import History
from webfresh.report.times import Clock

FILLER = "This sentence says nothing that matters here. " * 20
TERMS = f"## 4. Your data\n{FILLER}\n{FILLER}We {{}} sell it to **anyone** at all. {FILLER}\n{FILLER}"
EVIL = "<img src=x onerror=alert(1)> @everyone ``` `"


def event(change, name="Job"):
    return Event("changed", name, "http://a.test", 1.8e9, change=change)


def markdown(old, new, **keys):
    return change_of(old, new, filters=["html2text"], **keys)


def mailed(*changes, **style):
    return fromstring(html.mail([event(each) for each in changes], Style(**style), "Title")[0])


def texts(tree, selector):
    return [each.text_content() for each in tree.cssselect(selector)]


def sent(events):
    section = Email(from_="a@a.test", to=("b@a.test",))
    composer = Composer(section, Style())
    mail = section._mail(composer.compose(composer.pack(events)[0]))
    return email.message_from_bytes(mail.as_bytes(policy=email.policy.SMTP), policy=email.policy.default)


def rows(word, count=600):
    return "".join(f"{word}{n} {word * 3} {n * 7}{word}\n" for n in range(count))


@pytest.fixture
def picture():
    def filled(color):
        Image.new("RGB", (600, 40), color).save(file := io.BytesIO(), "PNG")
        return Encoded(file.getvalue(), "image/png")

    return Picture(filled("red"), filled("blue"), filled("green"), 600, 40, [Region(1, 2, 3, 4)], "1 region changed")


def test_mail_shows_an_edit_in_its_sentence_under_its_heading():
    tree = mailed(markdown(TERMS.format("never"), TERMS.format("may")))
    assert [texts(tree, each) for each in (".under", "del", "ins", ".diff b")] == [
        ["4. Your data"],
        ["never"],
        ["may"],
        ["anyone"],
    ]
    assert texts(tree, ".diff td") == [
        "… This sentence says nothing that matters here. We never\u2009may sell it to anyone at all. …"
    ]


def test_context_that_a_job_asks_for_is_shown():
    assert len(texts(mailed(markdown(TERMS.format("never"), TERMS.format("may"), contextlines=1)), "td.same")) == 2


def test_only_web_links_work_and_no_markup_comes_from_the_site():
    tree = mailed(markdown("", f"[a](https://a.test/?a&b) [b](javascript:alert(1)) ![c](http://a.test/c.png) {EVIL}"))
    assert [link.get("href") for link in tree.cssselect(".diff a")] == ["https://a.test/?a&b", "http://a.test/c.png"]
    assert (tree.cssselect("img"), texts(tree, ".diff td")) == ([], [f"+ a b [c] {EVIL}"])


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        ("See [it](http://a.test/one) now", "See [it](http://a.test/two) now", ["one", "two"]),
        ("It is free now", "It is **free** now", ["**", "**"]),
        ("我们不会出售您的数据。", "我们可能出售您的数据。", ["不会", "可能"]),
        ("हम डेटा नहीं बेचते हैं", "हम डेटा कभी बेचते हैं", ["नहीं", "कभी"]),
        ("We never sell your data", "## A new heading\nWe may sell your data", ["never", "may"]),
    ],
)
def test_what_changed_is_marked(old, new, marked):
    assert texts(mailed(markdown(old, new)), "td[dir=auto] del, td[dir=auto] ins") == marked


def test_deepdiffs_values_are_marked():
    tree = mailed(change_of('{"a -> b": "x -> y"}', '{"a -> b": 2}', differ="deepdiff"))
    assert texts(tree, "del, ins") == ['"x -> y"', "2"]


def test_a_price_has_its_decimals():
    assert texts(mailed(change_of("37.9 EUR", "34.9 EUR", filters=["price"])), "del, ins") == ["37.90", "34.90"]


def test_rows_are_paired_across_a_long_inserted_block():
    old = [f"item{n} costs {n} euros today" for n in range(100)]
    new = [f"other {n}" for n in range(70)] + [line.replace("today", "now") for line in old]
    paired = [row for row in words.rows(hunks("\n".join(old), "\n".join(new))[0]) if row.old]
    assert [row.new for row in paired] == new[70:]


@given(TEXTS, TEXTS)
def test_a_page_spells_both_texts(old, new):
    laid = layout.lay_out(Change(hunks(old, new, 99)), layout.PAGE_ROOM, unfolds=True)
    cells = [cell for passage in laid.passages for row in passage.rows for cell in row.cells if cell.kind != "note"]
    for whole, kind, sign in ((old, "add", "+"), (new, "del", "-")):
        lines = ["".join(span.text for span in cell.spans if span.sign != sign) for cell in cells if cell.kind != kind]
        assert old == new or lines == split(whole)


@given(TEXTS, TEXTS, st.booleans())
def test_no_change_to_markdown_is_invisible(old, new, side_by_side):
    laid = layout.lay_out(Change(hunks(old, new), markdown=True), 750, side_by_side=side_by_side)
    kinds = {cell.kind for passage in laid.passages for row in passage.rows for cell in row.cells}
    assert bool(kinds & {"add", "del", "edit"}) == (old != new)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("2027-01-01T23:30:00+00:00", "2027-01-02 08:30 JST"),
        ("2027-01-01T00:00:00+00:00", "2027-01-01 09:00 JST"),
        ("2027-01-01", "2027-01-01"),
        ("the second Tuesday of May", "the second Tuesday of May"),
    ],
)
def test_entry_dates(written, shown):
    change = Change(entries=[Entry("1", "Cook", "", written, "", removed=True)])
    assert texts(mailed(change, tz="Asia/Tokyo"), ".entry .when") == [f"{shown} · removed"]


@pytest.mark.parametrize(
    ("old", "new"), [(rows("old"), rows("new")), (rows("old", 3000) + "same\n" * 9, "same\n" * 9 + "new\n")], ids="12"
)
def test_shortening_leaves_both_sides(old, new):
    change = Change(hunks(old, new))
    tree, short = mailed(change), shortened(event(change), 300).change
    assert "old" in "".join(texts(tree, ".del, del")) and "new" in "".join(texts(tree, ".add, ins"))
    assert "Shortened" in tree.text_content() and short.marked("-") and short.marked("+")


def test_shortening_keeps_the_changed_part_of_a_long_line():
    change = Change(hunks(*(f"{FILLER * 50}{word} {FILLER * 50}" for word in ("never", "may"))))
    short = shortened(event(change), 200).change
    assert (texts(mailed(change), "del, ins"), "never" in short.marked("-")[0], "may" in short.marked("+")[0]) == (
        ["never", "may"], True, True,
    )  # fmt: skip


@pytest.mark.parametrize(("count", "lines"), [(1, 3000), (12, 100), (200, 2)])
def test_mail_lists_every_alert_and_is_not_clipped(count, lines):
    change = change_of(rows("старый", lines), rows("new", lines))
    part = sent([event(change, f"Job {n}") for n in range(count)]).get_body(("html",))
    assert len(part.get_payload()) < 100_000
    assert texts(fromstring(part.get_content()).cssselect(".card")[0], "b") == [f"Job {n}" for n in range(count)]


def test_the_summary_heads_mail_and_chat():
    events = [event(change_of("37.9 EUR", "34.9 EUR"), "Kettle")]
    mail, line = sent(events), "37.90 → 34.90 EUR (−8%)"
    assert mail["Subject"] == f"[webfresh] Kettle: {line}"
    assert mail.get_body(("plain",)).get_content().startswith(f"* Kettle: {line}")
    assert texts(fromstring(mail.get_body(("html",)).get_content()), "h1") == [f"Kettle: {line}"]
    assert text.markdown(events, Style()).split("\n")[1] == f"`{line}`"


def test_a_summary_cannot_leave_its_code_span():
    line = text.markdown([event(change_of("", EVIL))], Style()).split("\n")[1]
    assert (line.count("`"), "@everyone" in line) == (2, False)


def test_a_gist_is_marked_and_stands_above_the_diff():
    change = replace(change_of("a red door", "a blue door"), gist=f"{EVIL}\n+forged")
    for report in (text.render([event(change)], Style()), text.markdown([event(change)], Style())):
        assert report.index("Written by a model: <") < report.index("\n+a blue door") and "\n+forged" not in report
    assert texts(mailed(change), ".gist div, ins, img") == ["Written by a model", f"{EVIL} +forged", "blue"]


def test_related_parts_name_the_type_of_their_root(picture):
    assert sent([event(Change(picture=picture))]).get_body(("related",)).get_param("type") == "text/html"


def test_mail_keeps_indentation_without_css():
    assert texts(mailed(change_of("a", "a\n    b")), "td.add") == ["+ \xa0\xa0\xa0 b"]


def test_a_picture_is_inline_in_mail_and_in_words_elsewhere(picture):
    events = [event(Change(picture=picture))]
    mail = sent(events)
    parts = {part["Content-ID"]: part.get_content() for part in mail.get_body(("related",)).iter_attachments()}
    images = fromstring(mail.get_body(("html",)).get_content()).cssselect("img")
    assert [parts[f"<{image.get('src')[4:]}>"] for image in images] == [picture.marked.data, picture.before.data]
    assert all("1 region changed" in render(events, Style()) for render in (text.render, text.markdown))


def test_a_page_unfolds_without_a_script(browser, picture):
    page = html.environment().from_string(
        '{% extends "page.html" %}{% from "change.html" import show %}'
        "{% block body %}{% for change in changes %}{{ show(change, clock) }}{% endfor %}{% endblock %}"
    )
    changes = [markdown(TERMS.format("never"), TERMS.format("may")), Change(picture=picture)]
    Path("page.html").write_text(page.render(changes=changes, clock=Clock()), encoding="utf-8")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=browser).new_page(viewport={"width": 375, "height": 700})
        tab.goto(Path("page.html").absolute().as_uri())
        folded = tab.inner_text(".diff")
        tab.click(".unfold")
        assert (folded.count("nothing"), tab.inner_text(".diff").count("nothing")) == (1, 80)
        assert tab.evaluate("document.documentElement.scrollWidth") == 375


def test_a_mail_with_a_template_is_that_text_alone(wf, site):
    program = "sh -c 'cat > mail.txt' sh"
    keys = {"from": "a@a.test", "to": "b@a.test", "method": "sendmail", "sendmail": {"path": program}}
    wf.config(report={"email": {**keys, "template": "Hello {{ name }}"}})
    wf.jobs({"name": "Kettle", "url": site.put("/a", "a")})
    wf()
    assert email.message_from_string(Path("mail.txt").read_text()).get_payload().strip() == "Hello Kettle"


def test_more_alerts_than_a_list_has_room_for_go_in_several_mails():
    _, spans = Composer(Email(from_="a@a.test", to=("b@a.test",)), Style()).pack([event(None)] * 450)
    assert list(map(len, spans)) == [200, 200, 50]


OWN_MARKS = ["5*3*2", "2**8 or 2**9", "__init__", "*new*", r"C:\*.txt", r"\\server\a", "[1](a)", "&amp;", "<b>"]


@pytest.mark.parametrize(
    ("name", "written"),
    [*product(("content", "html2text"), OWN_MARKS), *product(["content"], ("_a_ **b** `c`", "+ 5% tax", "a ~~ b"))],
)
def test_a_pages_own_marks_are_shown_as_written(name, written):
    source = filtered(f"<main><p>{escape(written)} <a href='https://a.test/a b'>[x] y</a></main>", name)
    job = webfresh.build([{"url": "file:input", "filters": [name]}], database="unused").jobs[0]
    whole = fromstring(html.macro("history.html", "current_text")(job, History([], 1, source, None, [])))
    for shown in (whole.cssselect("p")[0], mailed(change_of("", source, filters=[name])).cssselect("td.add")[0]):
        assert shown.text_content().endswith(f"{written} [x] y")
        assert [each.get("href") for each in shown.iter("a")] == ["https://a.test/a%20b"]


def test_a_documents_markdown_is_read_in_full(wf, site):
    for factors in ("1*2*3", "4*5*6"):
        url = site.put("/a", r"{\rtf1 {\i Sum} " + factors + "}", kind="application/rtf")
        wf.jobs({"url": url, "filters": ["content"]})
        wf("--html", "site")
    (page,) = Path("site").glob("jobs/*.html")
    tree = fromstring(page.read_bytes())
    assert (texts(tree, ".text p"), texts(tree, "td.edit i")) == (["Sum 4*5*6"], ["Sum"])


def test_the_current_text_has_its_tables_and_what_is_struck_out():
    job = webfresh.build([{"url": "file:input", "filters": ["content"]}], database="unused").jobs[0]
    source = "| Plan | Fee |\n| --- | --- |\n| - | ~~[9](http://a.test/~~)~~ <i> |\n"
    tree = fromstring(html.macro("history.html", "current_text")(job, History([], 1, source, None, [])))
    assert (texts(tree, "td"), texts(tree, "a s")) == (["Plan", "Fee", "-", "9 <i>"], ["9"])
