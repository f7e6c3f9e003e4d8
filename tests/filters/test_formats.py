import json
import random

import pytest

import webfresh
from tests.conftest import filtered
from webfresh.util import jsontext
from webfresh.util.text import decode

JSON_FILTERS = ["format-json", {"jq": "."}, "jsontoyaml"]
CLOSE_JSON = [
    ('{"a": 0.12345678901234567891}', '{"a": 0.12345678901234567892}'),
    ('{"a": 1e400}', '{"a": 2e400}'),
    ('{"a": 1, "a": 3}', '{"a": 2, "a": 3}'),
    ('[{"a": "x:y", "a#1": 0, "a": 3}]', '[{"a": "x:z", "a#1": 0, "a": 3}]'),
    (r'["cut \ud83d"]', r'["cut \ud83e"]'),
    (r'["\udc00 cut"]', r'["\udc01 cut"]'),
]


@pytest.mark.parametrize("kind", ["text/html; charset=utf-8", "text/html", "application/json"])
def test_bytes_that_do_not_decode_differ(kind):
    assert len({decode(b"a" + bytes([byte]) + b"z", kind) for byte in range(128, 256)}) == 128
    assert decode("да".encode("cp1251"), kind) != decode("но".encode("cp1251"), kind)


def test_bytes_that_do_not_fit_the_encoding_key_differ():
    assert decode(b"\xe4", encoding="ascii") != decode(b"\xe5", encoding="ascii")


@pytest.mark.parametrize("start", ["<p>", "<?xml version='1.0'?><rss>"])
@pytest.mark.parametrize(("stray", "shown"), [(b"\x92", "’"), (b"\xe2\x80", "â€")])
def test_a_stray_byte_leaves_the_rest_alone(start, stray, shown):
    assert decode(f"{start}Grüße, мир".encode() + stray + b" x") == f"{start}Grüße, мир{shown} x"


@pytest.mark.parametrize(
    ("text", "codec", "kind"),
    [
        ("Größe: “café” 5 €", "cp1252", "text/html"),
        ("<meta charset=shift_jis>日本語", "cp932", "text/html"),
        ("мир", "cp1251", "text/plain; charset=windows-1251"),
        ("𠀀", "gb18030", "text/plain; charset=gb2312"),
        ("мир", "utf-16", "text/plain; charset=utf-8"),
        ("мир", "utf-8-sig", ""),
    ],
)
def test_an_encoding(text, codec, kind):
    assert decode(text.encode(codec), kind) == text


@pytest.mark.parametrize("step", JSON_FILTERS, ids=str)
@pytest.mark.parametrize(("old", "new"), CLOSE_JSON)
def test_json_filters_keep_a_difference(step, old, new):
    assert filtered(old, step) != filtered(new, step)


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [(*CLOSE_JSON[0], "a: 0.12345678901234567891 -> 0.12345678901234567892"), (*CLOSE_JSON[2], '["a#1"]: 1 -> 2')],
)
def test_deepdiff_keeps_a_difference(wf, site, old, new, line):
    wf.jobs({"url": site.put("/a", old), "differ": "deepdiff"})
    wf()
    site.put("/a", new)
    assert line in wf.one().diff


@pytest.mark.parametrize(
    ("content", "step", "expected"),
    [
        ("[1.10, 1e2, 0.12345678901234567891]", {"jq": "."}, "[1.1, 100.0, 0.12345678901234567891]"),
        ("[0.12345678901234567891]", "jsontoyaml", "- 0.12345678901234567891\n"),
        ('{"a": 1, "a": 2}', {"jq": ".a"}, "2"),
        ('{"a": 1, "a": 1}', {"jq": "."}, '{"a": 1}'),
        (r'{"n": 1, "a": "cut \ud83d"}', {"jq": ".n"}, "1"),
        (r'["\ud83d\ude00", "\\ud83d"]', {"jq": "."}, r'["😀", "\\ud83d"]'),
        ("1 2", {"jq": "."}, "1\n2"),
    ],
)
def test_json(content, step, expected):
    assert filtered(content, step) == expected


def test_ordinary_json_is_written_as_by_the_standard_library():
    rng = random.Random(1)
    numbers = [rng.uniform(-1, 1) * 10 ** rng.randint(-320, 300) for _ in range(300)]
    text = json.dumps({"a": numbers, "b": [round(rng.random(), 2), 0.0, None, True, 10**30]})
    assert jsontext.write(jsontext.read_all(text)) == text


def calendar(*lines):
    return b"\r\n".join([b"BEGIN:VCALENDAR", b"BEGIN:VEVENT", *lines, b"END:VEVENT", b"END:VCALENDAR", b""])


def test_an_event_shows_its_place_length_and_repeats():
    content = calendar(
        b"DTSTART:20270105T090000",
        b"DURATION:PT1H30M",
        b"SUMMARY:Tea",
        b"LOCATION:Room 1\\, left",
        b"RRULE:FREQ=WEEKLY;COUNT=5",
        b"EXDATE:20270119T090000,20270126T090000",
        b"EXDATE:20270112T090000",
        b"RDATE;VALUE=PERIOD:20270301T090000/PT1H",
    )
    assert filtered(content, "ical2text") == (
        "2027-01-05 09:00 -- for 1:30:00: Tea (at Room 1, left; repeats FREQ=WEEKLY;COUNT=5;"
        " also 2027-03-01 09:00 -- 1:00:00; except 2027-01-12 09:00, 2027-01-19 09:00, 2027-01-26 09:00)"
    )


def test_a_line_may_be_folded_inside_a_character():
    assert filtered(calendar(b"SUMMARY:Caf\xc3\r\n \xa9"), "ical2text") == "no date: Café"


def test_two_calendars_in_one_file():
    assert filtered(calendar(b"SUMMARY:A") + calendar(b"SUMMARY:B"), "ical2text") == "no date: A\nno date: B"


def test_a_calendar_that_is_cut_short_is_an_error():
    with pytest.raises(webfresh.CheckError, match="cut short"):
        filtered(calendar(b"SUMMARY:A") + calendar(b"SUMMARY:B")[:-15], "ical2text")


@pytest.mark.parametrize("template", ["{name}={price}", "{0}={1}"])
@pytest.mark.parametrize("mark", ",;\t")
@pytest.mark.parametrize(
    "above",
    [
        "sep={}\r\n",
        "Prices\n\n",
        "Prices{0}{0}\n{0}{0}\n",
        "# made by us, today\n# a; b\n",
        "List\nAs of{}2027-01-02\n",
    ],
)
def test_csv_starts_at_its_header(template, mark, above):
    table = "Name,Price,Unit\nTea,2,kg\nMilk,3,l\n".replace(",", mark)
    assert filtered(above.format(mark) + table, {"csv2text": template}) == "Tea=2\nMilk=3"


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("sep=|\na,b|c", {"format_message": "{1}"}, "c"),
        ("Title\nTea,2\nMilk,3", {"format_message": "{1}"}, "2\n3"),
        ("Tea\nMilk,3\nEggs,4", {"format_message": "{0}"}, "Tea\nMilk\nEggs"),
        ("name,price\nTea,2,kg\nMilk,3,l", {"format_message": "{0}", "has_header": True}, "Tea\nMilk"),
        ("name\na;b\nc", {"format_message": "{name}"}, "a;b\nc"),
    ],
)
def test_csv_loses_no_row(content, options, expected):
    assert filtered(content, {"csv2text": options}) == expected
