import pytest

from tests.extract.test_content import aside, read


def stories(sections, count, mark="", item="<li><a href='{}'>{}</a></li>"):
    return "".join(
        item.format(f"/{sections[n % len(sections)]}/{50000 + n}", f"What the harbour board decided, part {mark}{n}")
        for n in range(count)
    )


def section(body, path="/boats"):
    return f"<link rel=canonical href='https://www.a.test{path}'><main><h1>Boats</h1>{body}</main>"


def columns(wide, narrow, classes=("col-md-8", "col-md-4")):
    return f"<div class=row><div class='{classes[0]}'>{wide}</div><div class='{classes[1]}'>{narrow}</div></div>"


OWN = f"<ul>{stories(['boats'], 9)}</ul>"
OTHERS = f"<ul>{stories(['sport', 'money', 'arts'], 5, '77')}</ul>"
MORE = f"<ul>{stories(['boats'], 4, '77')}</ul>"
CARD, BARE = "<div><h3>{1}</h3><a href='{0}' class=stretched-link></a></div>", "<a href='{}'>{}</a>"
# A site whose addresses do not show a story's section.
FLAT, FLAT_MORE = f"<ul>{stories(['p'], 9)}</ul>", f"<ul>{stories(['p'], 4, '77')}</ul>"
LEAD = stories(["p"], 3, item=BARE)

TEASERS = {
    "stories of other sections": section(OWN + OTHERS),
    "on an index page": section(OWN + OTHERS, "/boats/index.html"),
    "cards with an empty link": section(f"{OWN}<div>{stories(['sport', 'money', 'arts'], 4, '77', CARD)}</div>"),
    "a sum in one headline": section(OWN + OTHERS.replace("part 770", "for $5, part 770")),
    "a side column": section(columns(FLAT, FLAT_MORE)),
    "a side column in thirds": section(columns(FLAT, FLAT_MORE, ("lg:w-2/3", "lg:w-1/3"))),
    "a long list beside the first row": section(columns(LEAD, f"<ul>{stories(['p'], 8, '77')}</ul>") + FLAT),
}
SUBJECT = {
    "more of the section": section(OWN + MORE),
    "more of the section in a side column": section(columns(OWN, MORE)),
    "two other sections": section(f"{OWN}<ul>{stories(['decisions', 'warnings'], 5, '77')}</ul>"),
    "years": section(f"{OWN}<ul>{stories(['2025', '2026', '2027'], 9, '77')}</ul>"),
    "a page with no stories of its own": section(OTHERS),
    "a home page": section(columns(FLAT, OTHERS), "/"),
    "a home page in one language": section(columns(FLAT, OTHERS), "/en/"),
    "offers": section(OWN + OTHERS.replace("</a>", "</a> $5")),
    "an item with several links": section(f"{OWN}<ul><li>{stories(['bands', 'halls', 'gigs'], 4, '77', BARE)}</ul>"),
    "the next stories beside the first": section(columns(LEAD, FLAT_MORE) + FLAT),
    "a list beside an introduction": section(columns("Join our crew. " * 50, FLAT_MORE)),
    "a column before the wide one": section(columns(FLAT_MORE, FLAT, ("col-md-4", "col-md-8"))),
    "a note in the side column": section(columns(FLAT * 2, f"<p>Pier 77 is open.</p>{FLAT}")),
}


@pytest.mark.parametrize("page", TEASERS.values(), ids=list(TEASERS))
def test_the_sites_other_stories_are_set_aside(page):
    result = read(page)
    assert "77" not in result.text
    assert "77" in aside(result)
    assert "part 8" in result.text


@pytest.mark.parametrize("page", SUBJECT.values(), ids=list(SUBJECT))
def test_a_list_that_may_be_the_subject_is_kept(page):
    assert "77" in read(page).text
