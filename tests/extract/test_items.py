import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import webfresh
from tests.conftest import changes, filtered
from webfresh.compare.entries.memory import news
from webfresh.errors import CheckError, ConfigError
from webfresh.extract.payload import Payload
from webfresh.filters.items import is_list_page, is_sitemap, items

ROLES = ["Senior nurse for the night ward", "Cook in the staff canteen", "Driver of the mobile library", "Head gardener, north site", "Clerk in the records office", "Porter at the main entrance"]  # fmt: skip
MENU = "".join(f"<li><a href='/section/{n}'>Section {n}</a></li>" for n in range(40))
TEASERS = "".join(f"<li><a href='/stories/{n}'>A long story that many have read, part {n}</a></li>" for n in range(3))
LAYOUTS = {
    "cards": ("<div>{}</div>", "<div class='card'><a href='/tag/{n}'>Tag</a><h3><a href='{link}'>{title}</a></h3><p>{text}</p></div>"),
    "wrapped": ("{}", "<a href='{link}'><div><span class='job-title'>{title}</span><span>{text}</span></div></a>"),
    "read more": ("{}", "<article><h2>{title}</h2><p>{text}</p><a href='{link}'>Read more</a></article>"),
    "table": ("<table><tr><th>Role<th>By{}</table>", "<tr><td><a href='/by/{n}'>Ann</a><td><a href='{link}'>{title}</a><td>{text}"),
    "flat": ("{}", "<h2><a href='{link}'>{title}</a></h2><p>{text}</p>"),
    "terms": ("<dl>{}</dl>", "<dt><a href='{link}'>{title}</a><dd>{text}"),
}  # fmt: skip


def page(numbers, layout="cards", link="/jobs/{n}", text="Posted 2 hours ago", extra=""):
    holder, each = LAYOUTS[layout]
    listed = "".join(each.format(n=n, link=link.format(n=n), title=ROLES[n], text=text) for n in numbers)
    return (
        f"<html><body><nav><ul>{MENU}</ul></nav><div><h1>Vacancies</h1>{extra}{holder.format(listed)}</div>"
        f"<div class='sidebar'><ul>{TEASERS}</ul></div><footer><ul>{MENU}</ul></footer></body></html>"
    )


def document(body, **keys):
    job = webfresh.build([{"url": "https://a.test/", "filters": ["items"], **keys}], database="unused").jobs[0]
    return Payload(body, job, "", "https://a.test/")


def found(body, **options):
    return [(item.title, item.link.removeprefix("https://a.test")) for item in items(document(body), **options).items]


def told(*bodies, keys=None, **options):
    """The titles that each body after the first reports, with * for an update and - for a removal."""
    memory, reports = None, []
    for body in bodies:
        source = document(body, **keys or {})
        source.memory = memory
        memory, change, *_ = news(source.job, items(source, **options), memory, None)
        reports.append([entry.title + "*" * entry.updated + "-" * entry.removed for entry in change.entries])
    return reports[1:]


@pytest.mark.parametrize("count", [2, 6])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_main_list_is_found(layout, count):
    assert found(page(range(count), layout)) == [(ROLES[n], f"/jobs/{n}") for n in range(count)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_item_has_its_own_text(layout):
    assert {item.text.count("Posted") for item in items(document(page(range(3), layout))).items} == {1}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_ageing_moving_tracking_and_returning_are_no_news(layout):
    bodies = (
        page([0, 1, 2], layout),
        page([2, 1, 0], layout, "/jobs/{n}?utm_campaign=x", "Posted 3 days ago, 9 views"),
        page([1, 2], layout),
        page([3, 0, 1, 2], layout),
    )
    assert told(*bodies) == [[], [], [ROLES[3]]]


def test_a_list_of_one_is_still_the_list():
    assert told(page([0, 1]), page([2]), page([2, 3])) == [[ROLES[2]], [ROLES[3]]]


def test_a_lead_story_in_other_markup_belongs_to_the_list():
    lead = f"<section><h2><a href='/jobs/5'>{ROLES[5]}</a></h2></section>"
    assert told(page([0, 1, 2]), page([0, 1, 2], extra=lead), page([5, 0, 1, 2])) == [[ROLES[5]], []]


def test_a_redesign_is_no_news():
    assert told(page([0, 1, 2]), page([0, 1, 2, 3], "table")) == [[ROLES[3]]]


def test_a_list_is_followed_through_a_redesign_that_shortens_it():
    assert told(page(range(6)), page([0], "read more"), page([0, 5], "read more")) == [[], []]


def test_updates_and_removals_when_asked_for():
    bodies = (
        page([0, 1]),
        page([0, 1], text="Posted 5 hours ago"),
        page([0], text="Filled"),
        page([0, 1], text="Filled"),
    )
    assert told(*bodies, updates=True, removed=True) == [[], [f"{ROLES[0]}*", f"{ROLES[1]}-"], [ROLES[1]]]


def test_include_and_exclude_hold_for_removals_too():
    assert told(page([0, 1, 2]), page([3, 4]), removed=True, include=("the",), exclude=("Cook", "Driver")) == [
        [ROLES[4], f"{ROLES[0]}-"]
    ]


@pytest.mark.parametrize("options", [{}, {"selector": ".card"}])
def test_a_list_that_is_gone_is_an_error(options):
    with pytest.raises(CheckError, match=r"no longer|nothing matches"):
        told(page([0, 1]), page([]), **options)


def test_another_list_does_not_stand_in_for_one_that_is_gone():
    bodies = [page(numbers, extra=f"<ol>{TEASERS}</ol>") for numbers in (range(5), [])]
    with pytest.raises(CheckError, match="no longer where it was"):
        told(*bodies)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_list_that_shrinks_below_another_is_still_the_list(layout):
    def stories(first):
        rows = (f"<li><a href='/stories/{n}'>A long story that many have read, part {n}</a>" for n in range(first, first + 3))  # fmt: skip
        return f"<ol>{''.join(rows)}</ol>"

    steps = ((range(5), 0), ([0], 0), ([0], 3), ([5], 6), (range(6), 9))
    assert told(*(page(numbers, layout, extra=stories(first)) for numbers, first in steps)) == [[], [], [ROLES[5]], []]


def test_a_list_is_followed_into_a_wrapper_that_has_come_to_look_like_a_sidebar():
    def wrapped(numbers):
        rows = "".join(f"<li><a href='/jobs/{n}'>{ROLES[n]}</a>" for n in numbers)
        return f"<p>{'We are hiring. ' * 6}</p><div class='sidebar-left'><ul>{rows}</ul></div>"

    assert told(wrapped(range(5)), wrapped([5])) == [[ROLES[5]]]


def test_an_archive_that_names_the_entries_is_not_their_list():
    rows = (f"<li><a href='/jobs/{n}'>Post {n}</a>" for n in range(30))
    archive = f"<ol>{''.join(rows)}</ol>"
    with pytest.raises(CheckError, match="no longer where it was"):
        told(page(range(6), extra=archive), page([], extra=archive))


def test_a_list_may_be_empty_without_a_selector():
    bodies = (page(numbers, extra=f"<ol>{TEASERS}</ol>") for numbers in (range(5), [], [], [5]))
    assert told(*bodies, keys={"allow_empty": True}) == [[], [], [ROLES[5]]]


def test_a_strange_list_is_an_error_even_where_the_list_may_be_empty():
    with pytest.raises(CheckError, match="no longer where it was"):
        told(page([0, 1, 2]), page([3, 4, 5], "table"), keys={"allow_empty": True})


def test_the_list_is_remembered_between_runs_until_the_filters_change(wf, site):
    def check(numbers, *filters):
        wf.jobs({"url": site.put("/", page(numbers, extra=f"<ol>{TEASERS}</ol>")), "filters": [*filters, "items"]})
        return wf.one()

    check(range(5))
    assert changes(check([5]))[0] == f"+{ROLES[5]}"
    assert check([5], {"css": "ol"}).status == "unchanged"


def test_a_list_that_appears_beside_a_lesser_one_is_news():
    assert told(*(page(numbers, extra=f"<ol>{TEASERS}</ol>") for numbers in ([], range(5)))) == [ROLES[:5]]


def test_allow_empty_makes_a_list_that_is_gone_an_empty_one():
    reports = told(page([0]), page([]), page([1]), keys={"allow_empty": True}, selector=".card", removed=True)
    assert reports == [[f"{ROLES[0]}-"], [ROLES[1]]]


def test_rows_without_links():
    def table(*days):
        return (
            f"<table>{''.join(f'<tr><td>2031-01-0{day}<td>The bridge is closed for repairs' for day in days)}</table>"
        )

    assert told(table(1, 2, 3), table(2, 3, 4)) == [["2031-01-04 The bridge is closed for repairs"]]


def test_selectors_within_an_item():
    def row(ref, title):
        return (
            f"<base href='/b/'><li data-ref={ref}><h2>x</h2><b>{title}</b><a href='/no'>no</a><i data-to='{title}'></i>"
        )

    options = {"selector": "li", "title": "b", "link": "i@data-to", "id": "@data-ref"}
    assert found(row(1, "a") + row(2, "c"), **options) == [("a", "/b/a"), ("c", "/b/c")]
    with pytest.raises(CheckError, match="title: 'em' gives nothing"):
        found(row(1, "a"), selector="li", title="em")


def test_an_id_holds_when_title_and_link_both_change():
    bodies = (f"<li id=7><a href='/{name}'>{name}</a>" for name in "ab")
    assert told(*bodies, selector="li", id="@id", updates=True) == [["b*"]]


def test_items_that_share_a_link_are_told_apart():
    assert told(page([0, 1], link="/apply"), page([1, 2], link="/apply"), selector=".card") == [[ROLES[2]]]


@pytest.mark.parametrize("options", [{"selector": "li[["}, {"new_only": True, "updates": True}])
def test_bad_options_are_refused_with_the_job_file(options):
    with pytest.raises(ConfigError, match="items: "):
        document("", filters=[{"items": options}])


def test_only_a_page_that_is_about_its_list_is_a_list_page():
    article = "<p>" + "A sentence of the article itself. " * 60
    assert [is_list_page(document(page(range(6), extra=extra))) for extra in ("", article)] == [True, False]


ROWS = [
    {"id": 10**20 + n, "title": name, "url": f"/{name}", "role": {"name": name.upper()}} for n, name in enumerate("ab")
]


@pytest.mark.parametrize(
    "value",
    [
        ROWS,
        {"facets": [{"n": n} for n in range(9)], "data": {"jobs": ROWS}},
        {"edges": [{"node": row} for row in ROWS]},
    ],
)
def test_the_list_in_json_is_found(value):
    assert found(json.dumps(value)) == [("a", "/a"), ("b", "/b")]


def test_an_array_that_shrinks_or_empties_is_still_the_list():
    tags = [{"id": n, "name": f"tag {n}", "url": f"/tags/{n}"} for n in range(2)]
    third = {"id": 3, "title": "c", "url": "/c"}
    bodies = (json.dumps({"tags": tags, "jobs": rows}) for rows in ([*ROWS, third], [], [third | {"id": 4, "title": "d", "url": "/d"}]))  # fmt: skip
    assert told(*bodies) == [[], ["d"]]


def test_an_array_that_was_empty_at_first_takes_over_from_a_lesser_one():
    assert told(*(json.dumps({"facets": [{"name": "x"}], "jobs": rows}) for rows in ([], ROWS))) == [["a", "b"]]


def test_an_array_may_be_renamed_but_not_replaced():
    assert told(json.dumps({"jobs": ROWS[:1]}), json.dumps({"results": ROWS})) == [["b"]]
    with pytest.raises(CheckError, match="no longer where it was"):
        told(json.dumps({"jobs": ROWS}), json.dumps({"faults": [{"name": "try later"}]}))


@pytest.mark.parametrize("selector", [".jobs", ".jobs[]"])
def test_jq_paths(selector):
    options = {"selector": selector, "title": ".role.name", "link": r'"/j/\(.id)"'}
    assert found(json.dumps({"jobs": ROWS[1:]}), **options) == [("B", f"/j/{10**20 + 1}")]
    assert found('{"jobs": []}', **options) == []
    with pytest.raises((CheckError, ValueError), match="null"):
        found('{"error": "try later"}', **options)


def test_any_field_of_a_json_item_can_be_an_update():
    assert told(*(json.dumps([ROWS[0] | {"pay": pay}]) for pay in (1, 2)), updates=True) == [["a*"]]


def sitemap(*names, modified="2024-01-01", origin="https://a.test"):
    urls = "".join(f"<url><loc>{origin}/{name}</loc><lastmod>{modified}</lastmod></url>" for name in names)
    return f"<?xml version='1.0'?><urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'>{urls}</urlset>"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_sitemap_gives_its_urls(pack):
    data = pack(sitemap("a", "b?c&d").encode())
    assert is_sitemap(data)
    assert filtered(data, "items").split() == ["https://a.test/a", "https://a.test/b?c&d"]


def test_a_sitemap_as_text():
    assert [link for _, link in found("https://a.test/a\n\nhttps://a.test/b \n")] == ["/a", "/b"]


def test_a_page_is_no_sitemap():
    assert not any(map(is_sitemap, (b"<html><pre><urlset>", b"\x1f\x8bx", b"")))


def test_a_sitemap_reports_new_and_removed_urls_and_no_dates(wf, site):
    def check(body):
        wf.jobs({"url": site.put("/sitemap.xml", body), "filters": ["items"]})
        return wf.one()

    check(sitemap("a", "b"))
    assert check(sitemap("b", "a", modified="2024-02-02")).status == "unchanged"
    assert changes(check(sitemap("a", "c"))) == ["+https://a.test/c", "-https://a.test/b"]


def test_lastmod_is_an_update_when_asked_for():
    assert told(sitemap("a"), sitemap("a", modified="2024-02-02"), updates=True) == [["https://a.test/a*"]]


def test_a_site_that_moves_has_no_new_pages():
    assert told(sitemap("a", "b", origin="http://old.test"), sitemap("a", "b", "c")) == [["https://a.test/c"]]


def test_an_index_gives_its_sitemaps_whatever_is_included():
    body = "<sitemapindex><sitemap><loc>https://a.test/1.xml</loc></sitemap></sitemapindex>"
    index = items(document(body), include=("/docs/",))
    assert (index.is_index, [(item.link, item.wanted) for item in index.items]) == (
        True,
        [("https://a.test/1.xml", True)],
    )


@pytest.mark.parametrize(("body", "error"), [(sitemap(), "empty"), (sitemap("a", "b")[:-30], "cut short")])
def test_a_sitemap_that_is_not_whole_removes_nothing(body, error):
    with pytest.raises(CheckError, match=error):
        found(body)


def test_unpacking_stops_at_max_size():
    with pytest.raises(CheckError, match="larger than max_size"):
        items(document(gzip.compress(b" " * 10**6), max_size="10kB"))


CELLS = st.sampled_from(["", "<td>{n} May 2031", "<td><a href='/{n}.pdf'>Agenda</a>", "<td><b>Committee on roads {n}</b>", "<td><a href='/m/{n}'>Minutes of the meeting</a>", "<td><i>Cancelled</i> for want of a quorum"])  # fmt: skip


@settings(max_examples=100)
@given(st.lists(st.lists(CELLS, min_size=2, max_size=3), min_size=4, max_size=9))
def test_an_uneven_table_reads_the_same_once_it_is_remembered(rows):
    cells = "".join(f"<tr><td>{n} June 2031" + "".join(row).format(n=n) for n, row in enumerate(rows, 1))
    body = f"<h1>Meetings</h1><table>{cells}</table>"
    assert told(body, body, body, selector="tr", updates=True, removed=True) == [[], []]


def test_a_long_title_leaves_the_summary_to_the_rest():
    body = f"<ul><li><h3>{'Long words ' * 30}</h3><p>Case 24-7</p></li></ul>"
    assert "\n  Case 24-7" in items(document(body), "li", title="h3").text


def test_an_entry_under_another_heading_is_told_with_it(wf, site):
    def events(upcoming):
        return page(range(6), extra=f"<h2>Upcoming</h2>{upcoming}<h2>Past</h2>")

    wf.jobs({"url": site.put("/a.html", events("<p>None at present.</p>")), "filters": ["items"]})
    wf()
    site.put("/a.html", events("<p><a href='/fair'>Spring fair</a></p>"))
    assert [(each["title"], each["summary"]) for each in wf.one().entries] == [("Spring fair", "[Upcoming]")]


@pytest.mark.parametrize("link", ["/latest.pdf", "/reports/current"])
def test_an_entry_that_reuses_a_link_is_new(link):
    def reports(month):
        return page(range(4), "flat", extra=f"<h2><a href='{link}'>Report for {month}</a></h2><p>Our figures</p>")

    assert told(reports("May"), reports("June")) == [["Report for June"]]


def test_the_entries_of_a_calendar_are_its_events():
    events = {3: 0, 4: 1, 12: 2, 18: 3, 25: 4}
    cells = [f"<td><span>{day}</span>" for day in range(1, 29)]
    for day, n in events.items():
        cells[day - 1] += f"<div class=event>9:00 <a href='/e/{n}'>{ROLES[n]}</a></div>"
    weeks = "".join("<tr>" + "".join(cells[at : at + 7]) for at in range(0, 28, 7))
    assert found(f"<table>{weeks}</table>") == [(ROLES[n], f"/e/{n}") for n in range(5)]


def test_a_calendar_is_read_whole_though_its_days_have_classes():
    names = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
    cells = [f"<td class='{names[day % 7]}'><time>{day + 1}</time>" for day in range(28)]
    for n, day in enumerate((0, 7, 14, 21, 9, 18)):
        cells[day] += f"<ul><li><a href='https://host{n}.test/'>{ROLES[n]}</a> 9:00</ul>"
    weeks = "".join("<tr>" + "".join(cells[at : at + 7]) for at in range(0, 28, 7))
    assert set(ROLES) <= set(dict(found(f"<table>{weeks}</table>")))


def test_dated_files_are_one_list_whatever_system_kept_them():
    new = "".join(f"<p><a href='/uploads/agenda-{n}.pdf'>Agenda for {n} May 2031</a></p>" for n in range(1, 9))
    old = "".join(f"<tr><td>{n} May 2021<td><a href='/docs/{n}.PDF'>Agenda</a>" for n in range(1, 9))
    assert len(found(f"<h2>2031</h2><div>{new}</div><h2>2021</h2><table>{old}</table>")) == 16


def test_a_lead_story_is_not_taken_from_a_ticker_that_repeats_it():
    lead = f"<section><h2><a href='/jobs/5'>{ROLES[5]}</a></h2><p>Apply by Friday</p></section>"
    body = page(range(5), extra=f"<marquee><a href='/jobs/5'>{ROLES[5]}</a></marquee>{lead}")
    assert told(body, body, updates=True) == [[]]


def test_a_lone_teaser_does_not_outrank_the_list():
    teaser = (
        "<div class=feature><h3><a href='/events/12'>A walk along the river with the ranger, to see the birds</a></h3>"
        "<p>15 May 2031</p><p>Meet at the gate</p><p>Bring boots</p><p>All ages are welcome, and so are dogs</p></div>"
    )
    rows = "".join(f"<li><a href='/jobs/{n}'>{role}</a> <i>Ward {n}</i> Full time</li>" for n, role in enumerate(ROLES))
    assert ROLES[0] in dict(found(f"<h1>Vacancies</h1><ul>{rows}</ul>{teaser}"))
