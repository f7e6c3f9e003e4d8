import json
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from webfresh.extract.lists.pagers import next_page

SIZE = 4


def title(n):
    return f"Vacancy number {n} at the harbour office"


def as_html(numbers, onward):
    rows = "".join(f"<li><a href='/jobs/{n}'>{title(n)}</a> <p>Apply by letter, quoting {n}.</p></li>" for n in numbers)
    pager = f"<div class='pager'><a href='{onward}'>Next</a></div>" * bool(onward)
    return f"<html><title>Jobs</title><h1>Vacancies</h1><ul class='jobs'>{rows}</ul>{pager}</html>"


def as_json(numbers, onward):
    return json.dumps({"next": onward, "results": [{"id": n, "title": title(n), "url": f"/jobs/{n}"} for n in numbers]})


def as_atom(numbers, onward):
    entries = "".join(f"<entry><id>tag:{n}</id><title>{title(n)}</title></entry>" for n in numbers)
    link = f"<link rel='next' href='{onward}'/>" * bool(onward)
    return f"<feed xmlns='http://www.w3.org/2005/Atom'>{link}{entries}</feed>"


class Board:
    """A list that a site serves a page at a time."""

    def __init__(self, wf, site):
        self.wf, self.site = wf, site
        self.numbers = list(range(20, 0, -1))
        self.pinned, self.broken = [], {}
        self.write, self.address, self.is_endless = as_html, "/list?page={}", False
        self.url = site.route("/list", self.serve)

    def serve(self, request):
        number = int(parse_qs(urlsplit(request.path).query).get("page", ["1"])[0])
        if number in self.broken:
            self.broken[number](request)
            return
        has_more = self.is_endless or number * SIZE < len(self.numbers)
        shown = self.pinned + self.numbers[(number - 1) * SIZE : number * SIZE]
        body = self.write(shown, self.address.format(number + 1) * has_more)
        tag = f'"{hash(body)}"'
        request.reply(body, 304 if request.headers["If-None-Match"] == tag else 200, ETag=tag)

    def watch(self, **keys):
        self.wf.jobs({"url": self.url, "filters": ["items"], "retries": 0, **keys})
        return self.check()

    def check(self, added=0):
        top = max(self.numbers)
        self.numbers[:0] = range(top + added, top, -1)
        self.site.requests.clear()
        result = self.wf.one()
        result.told = [entry["title"] for entry in result.entries or ()]
        result.pages = len(self.site.requests)
        return result


@pytest.fixture
def board(wf, site):
    return Board(wf, site)


def titles(*numbers):
    return list(map(title, numbers))


@pytest.mark.parametrize(("write", "name"), [(as_html, "items"), (as_json, "items"), (as_atom, "feed")])
def test_a_burst_is_followed_until_a_known_entry(board, write, name):
    board.write = write
    assert board.watch(filters=[name]).pages == 1
    burst = board.check(added=9)
    assert (burst.told, burst.pages, burst.notice) == (titles(*range(29, 20, -1)), 3, None)
    assert (board.check().status, board.check(added=1).told) == ("unchanged", titles(30))


def test_a_page_with_a_known_entry_is_read_alone(board):
    board.watch()
    assert board.check(added=3).pages == 1


def test_the_first_run_reads_one_page_even_if_it_reports_it(board):
    assert board.watch(treat_new_as_changed=True).told == titles(20, 19, 18, 17)


def test_older_entries_behind_the_known_ones_are_no_news(board):
    board.watch()
    board.numbers[1:SIZE] = []
    assert board.check(added=5).told == titles(25, 24, 23, 22, 21)


def test_a_pinned_entry_does_not_hide_a_burst(board):
    board.pinned = [0]
    board.watch()
    assert board.check(added=9).told == titles(*range(29, 20, -1))


def test_entries_of_a_later_page_are_not_taken_for_removed(board):
    board.watch(filters=[{"items": {"removed": True}}])
    assert board.check(added=4).told == titles(24, 23, 22, 21)
    assert board.check(added=1).told == titles(25, 21)


def test_it_is_told_when_a_burst_passes_the_limit(board):
    board.watch()
    burst = board.check(added=50)
    assert (len(burst.told), burst.pages) == (10 * SIZE, 10)
    assert "no more than 10 pages are read" in burst.notice


@pytest.mark.parametrize(
    "fault",
    [
        lambda request: request.reply("", 500),
        lambda request: request.reply("<html><title>Jobs</title><h1>Back in a moment</h1></html>"),
        lambda request: request.reply(""),
    ],
)
def test_nothing_is_forgotten_when_a_page_fails(board, fault):
    board.watch()
    board.broken[2] = fault
    failed = board.check(added=6)
    assert failed.status == "error" and "a later page" in failed.error
    board.broken.clear()
    assert board.check().told == titles(*range(26, 20, -1))


def test_a_retry_begins_with_the_first_page(board):
    board.watch(retries=1)
    board.broken[2] = lambda request: (board.broken.clear(), request.reply("", 503))
    assert board.check(added=5).told == titles(25, 24, 23, 22, 21)


def test_a_next_page_on_another_site_is_not_fetched(board, sites):
    other = sites()
    board.address = other.origin + "/list?page={}"
    board.watch()
    assert "on another site" in board.check(added=5).notice
    assert not other.requests


def test_a_next_page_may_not_redirect_to_another_site(board, sites):
    other = sites()
    board.broken[2] = lambda request: request.reply("", 302, Location=other.origin)
    assert "on another site" in board.watch(paginate=2).error
    assert not other.requests


def test_the_pages_share_one_timeout(board):
    board.broken = {n: lambda request, n=n: (time.sleep(0.3), request.reply(as_html([n], f"?page={n + 1}"))) for n in range(2, 9)}  # fmt: skip
    result = board.watch(paginate=8, timeout=0.5)
    assert result.status == "error" and result.pages <= 3


def test_the_pages_share_max_size(board):
    assert "max_size" in board.watch(paginate=5, max_size=1000).error


@pytest.mark.worker_processes
def test_a_key_in_the_pages_addresses_is_neither_stored_nor_told(board, wf, monkeypatch):
    monkeypatch.setenv("KEY", "opensesame42")
    board.url += "?key=${KEY}"
    board.address = "/list?key=opensesame42&page={}"
    board.watch()
    assert board.check(added=5).pages == 2
    board.broken[2] = lambda request: request.reply("", 500)
    assert "opensesame42" not in board.check(added=5).error
    assert b"opensesame42" not in wf.everything_stored()


def test_pages_get_the_jobs_login(board):
    board.url = board.url.replace("//", "//ann:sesame@")
    board.watch(paginate=2)
    assert [request.headers["Authorization"] for request in board.site.requests] == ["Basic YW5uOnNlc2FtZQ=="] * 2


@pytest.mark.parametrize("write", [as_html, as_json])
@pytest.mark.parametrize("is_endless", [False, True])
def test_paginate_sees_a_list_grow_at_its_end(board, write, is_endless):
    board.write, board.is_endless, board.numbers = write, is_endless, list(range(1, 9))
    assert board.watch(paginate=5).status == "new"
    board.numbers.append(9)
    assert (board.check().told, board.check().status) == (titles(9), "unchanged")


def test_it_is_told_once_when_a_list_outgrows_paginate(board):
    board.numbers = list(range(1, 9))
    board.watch(paginate=2)
    board.numbers.append(9)
    assert "more than 2 pages" in board.check().notice
    assert board.check(added=1).notice is None


def test_paginate_1_keeps_to_the_first_page(board):
    board.watch(paginate=1)
    assert board.check(added=9).pages == 1


def test_an_edit_of_paginate_is_no_news(board):
    filters = [{"items": {"removed": True}}]
    board.watch(filters=filters)
    edits = [{"paginate": 2}, {"paginate": 4}, {"paginate": 3}, {}]
    assert [board.watch(filters=filters, **keys).status for keys in edits] == ["unchanged"] * 4


def test_test_shows_every_page(board, wf):
    board.watch(paginate=3)
    assert wf("--test", "1").out.count("Vacancy number") == 3 * SIZE


def test_rendered_pages_are_followed(board, browser):
    board.watch(use_browser=True)
    assert board.check(added=5).told == titles(25, 24, 23, 22, 21)


def test_a_link_header_names_the_next_page(wf, site):
    second = site.put("/2.json", as_json([2], None))
    first = site.put("/1.json", as_json([1], None), Link=f'</0.json>; rel="prev", <{second}>; rel="next"')
    wf.jobs({"url": first, "filters": ["items"], "paginate": 2})
    assert title(2) in wf("--test", "1").out


def test_paginate_needs_entries(wf):
    wf.jobs({"url": "http://127.0.0.1:1/", "filters": ["content"], "paginate": 2})
    assert "paginate needs entries" in wf().err


def test_a_default_paginate_leaves_other_jobs_alone(board, wf):
    wf.config(job_defaults={"all": {"paginate": 3}})
    assert board.watch(filters=["content"]).pages == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<link rel=next href='?p=2'>", "/list?p=2"),
        ("<a href='/old'>« Older posts</a>", "/old"),
        ("<a href='/2' aria-label='Next page'><svg></svg></a>", "/2"),
        ("<ul class=pagination><li class=active><a href='/1'>1</a><li><a href='/2'>2</a><li><a href='/9'>»</a></ul>", "/2"),
        ("<p><a href='?page=1'>1</a> | <b>2</b> | <a href='?page=3'>3</a></p>", "/list?page=3"),
        ("<a href='/story'>Next steps for the harbour</a>", None),
        ("<a href='/may' title='Next month'>Next</a>", None),
        ("<a href='#'>Next</a>", None),
        ('{"links": {"next": {"href": "/2"}}}', "/2"),
        ('{"@odata.nextLink": "/2"}', "/2"),
        ('{"nextPageToken": "a b"}', "/list?pageToken=a+b"),
        ('{"next": null, "items": [{"next": "/2"}]}', None),
        ("<feed><entry><link rel='next' href='/2'/></entry></feed>", None),
    ],
)  # fmt: skip
def test_the_next_page_is_found(text, expected):
    assert next_page(text, "https://a.test/list") == ("https://a.test" + expected if expected else "")


def test_a_pager_that_keeps_the_search_goes_before_a_canonical_link():
    page = "<link rel=next href='?page=2'><a href='?q=cook&page=2'>Next</a>"
    assert next_page(page, "https://a.test/?q=cook") == "https://a.test/?q=cook&page=2"


@settings(max_examples=60)
@given(st.recursive(st.none() | st.integers() | st.text(max_size=5) | st.just("http://["), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["next", "links", "rel", "href", "next_page"]), inner), max_leaves=6))  # fmt: skip
def test_any_json_gives_an_address_or_none(value):
    address = next_page(json.dumps({"links": value}), "https://a.test/")
    assert address == "" or address.startswith("http")
