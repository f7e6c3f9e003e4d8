import base64
import shutil
from pathlib import Path

import pytest

import webfresh
from tests.conftest import changes, filtered, need
from webfresh.filters import formats

LIST = '<ul id="main"><li class="a b">one <i>ad</i> x</li><li class="a" style="color:red">two</li><li>three</li></ul>'
ATOM = (
    '<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom" xmlns:m="urn:m">'
    '<entry><title>A</title><link href="/a"/><m:viewCount>5</m:viewCount></entry><entry><title>B</title></entry></feed>'
)


@pytest.mark.parametrize(
    ("content", "step", "expected"),
    [
        (LIST, {"css": "li.a:not(.b)"}, '<li class="a" style="color:red">two</li>'),
        (LIST, {"css": {"selector": "li", "exclude": "i, [style]"}}, '<li class="a b">one  x</li>\n<li>three</li>'),
        (LIST, {"xpath": {"path": "//li/text()", "skip": 2, "maxitems": 2, "sort": True}}, "three\ntwo"),
        (LIST, {"xpath": {"path": "//li[1]//text()", "exclude": "//i"}}, "one \n x"),
        (LIST, {"xpath": {"path": "//li[2]", "exclude": "//@style"}}, '<li class="a">two</li>'),
        (LIST, {"css": "ul :first-child i, li ul, ul > li:has(i) + li ~ li"}, "<i>ad</i>\n<li>three</li>"),
        (LIST, {"xpath": "count(//li)"}, "3"),
        (LIST, {"xpath": "string(//li[2])"}, "two"),
        (LIST, {"xpath": "//li/@class"}, "a b\na"),
        (ATOM, {"xpath": "//entry/title/text()"}, "A\nB"),
        (ATOM, {"xpath": "string(//m:viewCount)"}, "5"),
        (
            ATOM,
            {
                "xpath": {
                    "path": "count(//a:entry)",
                    "method": "xml",
                    "namespaces": {"a": "http://www.w3.org/2005/Atom"},
                }
            },
            "2",
        ),
        (ATOM, {"css": "entry > link"}, '<link xmlns:m="urn:m" href="/a"/>'),
        ("<rss><pubDate>now</pubDate></rss>", {"xpath": "//pubdate/text()"}, "now"),
        (LIST, {"element-by-id": "main"}, LIST),
        (LIST, {"element-by-class": {"class": "b"}}, '<li class="a b">one <i>ad</i> x</li>'),
        (LIST, {"element-by-style": "color:red"}, '<li class="a" style="color:red">two</li>'),
        (LIST, {"element-by-tag": "I"}, "<i>ad</i>"),
        ("<p>a &amp; b</p>\n\n<p>c </p>", {"html2text": "re"}, "a & b\nc"),
        (
            "<p> a </p><script>x</script><p>b</p>",
            {"html2text": {"method": "bs4", "separator": "|", "strip": True}},
            "a|b",
        ),
        (
            "<p><a href=x><b>a</b></a></p><p>b</p>",
            {"html2text": {"ignore_links": True, "ignore_emphasis": True, "single_line_break": False}},
            "a\n\nb",
        ),
        ("<p>one two three four five six</p>", {"html2text": {"body_width": 20}}, "one two three four\nfive six"),
        ("<td>1</td>\n<td>2</td>", {"html2text": {"ignore_tables": True}}, "1 2"),
        (
            "<p>a<br>b</p>",
            {"beautify": 2},
            "<html>\n  <body>\n    <p>\n      a\n      <br/>\n      b\n    </p>\n  </body>\n</html>",
        ),
        ("<a><b>é</b></a>", "format-xml", "<a>\n  <b>é</b>\n</a>\n"),
        ("<a> <b/></a>", {"pretty-xml": 1}, "<a>\n <b/>\n</a>\n"),
        ('{"b":"é","a":1}', {"format-json": {"indentation": 1, "sort_keys": True}}, '{\n "a": 1,\n "b": "é"\n}'),
        ('{"a":[1,"é"]}', "jsontoyaml", "a:\n- 1\n- é\n"),
        ('{"a":[{"b":"é"},9007199254740993]}', {"jq": ".a[] # all"}, '{"b": "é"}\n9007199254740993'),
        ("Name;Price\r\nTea;2\r\n\r\n", {"csv2text": "{name} costs {price}"}, "Tea costs 2"),
        ("EFG,open\nAB,shut\nCD,shut", {"csv2text": "{0}"}, "EFG\nAB\nCD"),
        ("name;price\nMilk;1,20", {"csv2text": "{1}"}, "1,20"),
        ("Milk;1,20", {"csv2text": "{1}"}, "1,20"),
        ("<html><body><p>a</p></body></html><p>b</p>", {"css": "p"}, "<p>a</p>\n<p>b</p>"),
        (
            "<div>a<embed src=ad>b<i>c</i>d</div>",
            {"css": {"selector": "div", "exclude": "embed"}},
            "<div>ab<i>c</i>d</div>",
        ),
        ("<rss><t>A & B</t><link>x</link></rss>", {"xpath": "//link"}, "<link>x</link>"),
        ("<p>```a```</p><p>b</p>", "html2text", "```a```\nb"),
        ("<rss><title>a</title><description><![CDATA[<p>b]]></description></rss>", "html2text", "a\nb"),
        (
            "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Tea\nSTATUS:CANCELLED\nEND:VEVENT\nEND:VCALENDAR",
            "ical2text",
            "no date: Tea (cancelled)",
        ),
        ("name, price\rTea, 2\r \r", {"csv2text": "{name}={price}"}, "Tea=2"),
        ("a,1\nb,2", {"csv2text": {"format_message": "{1}={0}", "has_header": False}}, "1=a\n2=b"),
        ("n,v\nb,2", {"csv2text": {"format_message": "{}{}", "has_header": True, "ignore_header": True}}, "b2"),
        ("a.\r\nb\r\nab", {"keep_lines_containing": "a."}, "a."),
        ("a.\nb\nab", {"delete_lines_containing": {"re": "a."}}, "b"),
        ("a\nb\nab", {"grep": "^a"}, "a\nab"),
        ("a\nb\nab", {"grepi": "^a"}, "b"),
        ("x\n[\na\n]\ny", {"between": {"start": r"\[", "end": r"\]"}}, "a"),
        (" a \n b ", "strip", "a \n b"),
        ("-a-\n-b-", {"strip": {"chars": "-", "side": "right", "splitlines": True}}, "-a\n-b"),
        (" a \n b ", "striplines", "a\nb"),
        ("b\nC\na\n", "sort", "a\nb\nC"),
        ("b,c,a", {"sort": {"separator": ",", "reverse": True}}, "c,b,a"),
        ("a|b", {"reverse": "|"}, "b|a"),
        ("a\nA\nb\na", {"remove_repeated": {"ignore_case": True}}, "a\nb\na"),
        ("a\nb\na", "remove-duplicate-lines", "a\nb"),
        ("a1b22", {"re.sub": {"pattern": r"(\d+)", "repl": r"<\1>"}}, "a<1>b<22>"),
        ("a1b22", {"re.sub": r"\d"}, "ab"),
        ("a1b22", {"re.findall": r"\w(\d+)"}, "a1\nb22"),
        ("a1b22", {"re.findall": {"pattern": r"\w(\d+)", "repl": r"\1"}}, "1\n22"),
        ("abc", "sha1sum", "a9993e364706816aba3e25717850c26c9cd0d89d"),
        ("abc", "sha256sum", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        (b"a\xff", "hexdump", "61 ff" + " " * 44 + "a."),
        (b"\xff\xfe\0", "base64", "//4A"),
        (b"Man ", "ascii85", "9jqo^"),
        ("$(id) `x`", {"shellpipe": "tr a-z A-Z; echo $URLWATCH_JOB_LOCATION"}, "$(ID) `X`file:input\n"),
        ("a b", {"execute": {"command": r"tr ' ' '\x2d'", "escape_characters": True}}, "a-b"),
        (
            "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nDTSTART:20270105T090000\r\nDTEND:20270105T100000\r\nSUMMARY:Tea\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n",
            "ical2text",
            "2027-01-05 09:00 -- 2027-01-05 10:00: Tea",
        ),
    ],
)
def test_a_filter(content, step, expected):
    assert filtered(content, step) == expected


@pytest.mark.parametrize(
    ("content", "step", "said"),
    [
        (LIST, {"css": "table"}, "css: nothing matches 'table' (if that may happen, set allow_empty: true)"),
        (LIST, {"xpath": "string(//table)"}, "allow_empty"),
        ("<?xml version='1.0'?><r><i>1</i>", {"xpath": "//i"}, "cut short"),
        pytest.param(
            f"<rss><i/>{'<b>' * 300}{'</b>' * 300}<i/></rss>", {"xpath": "//i"}, "over 256 deep", id="deep XML"
        ),
        pytest.param(f"<rss><i/><b>{'x' * 10_000_001}</b><i/></rss>", {"css": "i"}, "over 10 MB", id="long XML"),
        (LIST, {"element-by-id": "other"}, "allow_empty"),
        pytest.param("<font>row " * 1100, "html2text", "nested more than 1,024 deep", id="deep"),
        ("", {"css": "p"}, "allow_empty"),
        ("{}", {"jq": ".missing"}, "gives null"),
        ("a", {"between": {"start": "b"}}, "no line matches"),
        ("<html><script>render()</script></html>", "html2text", "use_browser"),
        ("sold out", "number", "no number"),
        ("<b>34</b><b>99</b>", "number", "tags divide the digits"),
        ("1.299", "number", "could be 1299 or a fraction"),
        ("<p>none</p>", "price", "no schema.org offer"),
        ("<html>", "format-json", "not JSON"),
        ("<html>", {"jq": "."}, "jq: "),
        ("[" * 100_000, "format-json", "format_json: "),
        ("<a><b></a>", "format-xml", "not well-formed"),
        ("<html>", "pypdf", "not a PDF"),
        ("<html>", "ical2text", "not an iCalendar"),
        ("a\n1", {"csv2text": "{b}"}, "no column 'b'"),
        ("a", {"shellpipe": "echo why >&2; false"}, "status 1: why"),
        ("a", {"shellpipe": "sleep 30"}, "timed out"),
        ("a", {"execute": "no-such-program"}, "cannot run no-such-program"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_watch_is_loud(content, step, said):
    with pytest.raises(webfresh.CheckError) as caught:
        filtered(content, step, timeout=0.3 if said == "timed out" else 60)
    assert said in str(caught.value)


def test_things_that_come_and_go(wf, site):
    wf.jobs({"url": site.put("/a", "<b>Sale</b>"), "filters": [{"css": "b"}, "html2text"], "allow_empty": True})
    wf()
    site.put("/a", "<p>nothing</p>")
    assert changes(wf.one()) == ["-**Sale**"]


@pytest.mark.parametrize(
    "step", ["format-xml", "feed", {"xpath": {"path": "string(/)", "method": "xml"}}, {"css": "title"}]
)
def test_xml_never_loads_external_entities(site, home, step):
    Path("private").write_text("PRIVATE")
    doctype = f'<!DOCTYPE rss SYSTEM "{site.origin}/dtd" [<!ENTITY x SYSTEM "{(home / "private").as_uri()}">]>'
    try:
        text = filtered(
            f'<?xml version="1.0"?>{doctype}<rss><channel><item><title>a&x;</title></item></channel></rss>', step
        )
    except webfresh.CheckError as error:
        text = str(error)
    assert ("PRIVATE" in text, site.requests) == (False, [])


def test_ocr(browser):
    from playwright.sync_api import sync_playwright

    need(shutil.which("tesseract"))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(viewport={"width": 500, "height": 120})
        page.set_content("<p style='font: 40px sans-serif'>Open today")
        image = page.screenshot()
    assert filtered(image, {"ocr": {"language": "eng"}}) == "Open today"
    assert filtered(image, "base64") == base64.b64encode(image).decode()
    with pytest.raises(webfresh.CheckError, match="not a PNG"):
        filtered("/etc/hostname", "ocr")


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr(formats.extras, "find_spec", lambda _: None)
    with pytest.raises(webfresh.ConfigError, match=r"webfresh\[ical\].*pip install 'icalendar"):
        filtered("", "ical2text")
