import random
import subprocess
import sys

import pytest
from selectolax.lexbor import LexborHTMLParser

import webfresh
from tests.conftest import filtered
from webfresh.extract import selectors, trees
from webfresh.extract.dom import Dom
from webfresh.extract.xpath import Source
from webfresh.filters.select import css, xpath

LIST = '<div><ul><li class="c">a<b>1</b></li><li>b</li><li class="c"><div><b>2</b></div></li></ul></div>'
TABLES = "<h1>T</h1><table id=a><tr><td>1</td></tr><tr class=ad><td>2</td></tr></table><table><tbody><tr><td>3</td></tr></tbody></table>"
SHOP = '<body><div id="main"><section><p class="price-now big">5</p></section></div>'


def texts(markup):
    return "".join(LexborHTMLParser(markup).text().split())


@pytest.mark.parametrize(
    ("page", "selector", "expected"),
    [
        (TABLES, "table > tbody > tr > td", "123"),
        (TABLES, "#a > tbody > tr:nth-child(2)", "2"),
        (LIST, "li:has(div b)", "2"),
        (LIST, "li:has(:is(div > b))", "2"),
        (LIST, "li:has(+ .c), li:has(> b)", "a1b"),
        (LIST, "li:not(.a, .c)", "b"),
        (LIST, ".c:nth-of-type(3)", "2"),
        (LIST, ":is(div > b, h3)", "2"),
        (LIST, ":nth-child(2 of .c)", "2"),
        (LIST, "li:nth-last-child(-n + 2)", "b2"),
        (LIST, "li, .c", "a1b2"),
        (LIST, "[class=C i] /* any case */", "a12"),
        ("<picture><source><img></picture><i>x</i>", "picture:has(> img) + i", "x"),
        ("<head><noscript><img src=x></noscript></head><p>a</p><p>b</p>", "body > :nth-child(2)", "b"),
        ('<p class="a:b(1)" id="1">a</p><p>b</p>', r".a\:b\(1\)#\31 ", "a"),
    ],
)
def test_css_as_in_a_browser(page, selector, expected):
    assert texts(filtered(page, {"css": selector})) == expected


@pytest.mark.parametrize(
    ("page", "options", "expected"),
    [
        (TABLES, {"selector": "table > tr"}, "12"),
        (TABLES, {"selector": "h1, #a > tr"}, "T12"),
        (TABLES, {"selector": "table", "exclude": "table > tr.ad"}, "13"),
        (TABLES, {"selector": "#a > .ad"}, "2"),
        (TABLES, {"selector": "tbody > tr[class!=ad]:contains('1')"}, "1"),
        (LIST, {"selector": 'li:contains("a1"), li:not(:contains(a), :has(b))'}, "a1b"),
        (LIST, {"selector": ":scope > body b"}, "12"),
        ("<p lang=de-AT>a</p><p>b</p>", {"selector": "p:lang(de)"}, "a"),
        ("<table><form id=f><tr><td>a</td></tr></form></table>", {"selector": "#f td"}, "a"),
        ("<h1>a</h1>\n<tr><td>b</td></tr>", {"selector": "h1, td"}, "ab"),
        ("<p>a</p><template><p>b</p><template><p>c</p></template></template>", {"selector": "p"}, "abc"),
        ("<p>a</p><noscript><p>b</p></noscript>", {"selector": "p"}, "ab"),
        (LIST, {"selector": "li", "exclude": "div div, div div b"}, "a1b"),
        ("<rss xmlns:m='urn:m'><m:a>1</m:a><a>2</a></rss>", {"selector": "m|a"}, "1"),
        (LIST, {"selector": "li:has(div b)", "method": "xml"}, "2"),
    ],
)
def test_css_as_in_webchanges(page, options, expected):
    assert texts(filtered(page, {"css": options})) == expected


FORM = (
    "<input id=a><input id=b disabled><a id=c href=x disabled></a>"
    "<select id=d><option id=e disabled><optgroup id=f disabled><option id=g></optgroup><option id=h></select>"
    "<fieldset id=i disabled><legend><input id=j></legend><legend><input id=k></legend><button id=l></button>"
    "<fieldset id=m><legend><textarea id=n></textarea></legend></fieldset></fieldset>"
    "<select id=o disabled><optgroup id=p><option id=q></select><fieldset id=r disabled><select id=s><option id=t>"
)


@pytest.mark.parametrize(("selector", "expected"), [(":disabled", "befgiklmnopqrst"), (":enabled", "adhj")])
def test_controls_are_disabled_as_in_a_browser(selector, expected):
    assert "".join(node.id for node in Dom(FORM).select(selector)) == expected


def test_a_minified_page_is_laid_out_in_lines():
    page = "<div><ul><li><a>a&nbsp;b</a></li><li>c</li></ul><p><b>d</b><i>e</i></p><script>'&nbsp;'</script></div>"
    assert css(page, "body > div") == xpath(page, "//body/div")
    assert "\n<li>c</li>\n" in css(page, "ul")


@pytest.mark.parametrize(
    ("page", "path", "expected"),
    [
        (TABLES, "/html/body/table[1]/tbody/tr[2]/td", "<td>2</td>"),
        (TABLES, '//*[@id="a"]/tbody/tr[1]/td/text()', "1"),
        (TABLES, "count(//tbody/tr)", "3"),
        (TABLES, "//table/tr/td/text()", "1\n2"),
        ("<picture {{a}} @b=c><source><img src=x>\x0b</picture>", "//picture/img/@src", "x"),
    ],
)
def test_xpath_from_a_browser_or_from_webchanges(page, path, expected):
    assert filtered(page, {"xpath": path}) == expected


@pytest.mark.parametrize(
    ("step", "nearest"),
    [
        ({"css": "#main .price-new"}, "#main .price-now"),
        ({"css": ".main p"}, "#main p"),
        ({"css": "#main > p"}, "#main p"),
        ({"css": "#main > section > p:nth-child(3)"}, "#main > section > p"),
        ({"css": "p.big.sale"}, "p.big"),
        ({"css": "article aside .big"}, ".big"),
        ({"css": "#main > section > table td"}, "#main > section"),
        ({"xpath": "/html/body/div[2]/section"}, "/html/body/div/section"),
        ({"xpath": '//*[@id="main"]/p'}, '//*[@id="main"]//p'),
    ],
)
def test_no_match_suggests_the_nearest_selector(step, nearest):
    with pytest.raises(webfresh.CheckError) as caught:
        filtered(SHOP, step)
    assert f"the nearest that does is {nearest!r}" in str(caught.value).partition("allow_empty")[0]


@pytest.mark.parametrize(
    "selector", ["li >", "> li", "a,", "a:foo", ":is(a", "a)", ":nth-child(x)", ":not(a:foo)", "a::before", "a[b", "a'"]
)
def test_a_bad_selector_is_refused_at_load(selector):
    with pytest.raises(webfresh.ConfigError, match="not a valid CSS selector"):
        filtered("", {"css": selector})


def test_plain_html_needs_no_lxml():
    code = """import sys, webfresh
from webfresh.filters.select import css
webfresh.build([{"url": "file:x", "filters": [{"css": "#a > p.b"}]}], database="unused")
assert "selectolax" not in sys.modules
css("<p id=a>b</p>", "p[id]:contains(b)")
assert not {"lxml", "cssselect"} & set(sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == ""


@pytest.mark.parametrize(
    "selector", ["tr ~ tr", "b ~ tr, .x ~ tr", "tr:nth-child(2n)", "tr:has(~ .x)", "table:has(.x) td"]
)
def test_each_element_is_visited_a_few_times(selector):
    class Counting(Dom):
        steps = 0

        def parent(self, node):
            self.steps += 1
            return super().parent(node)

        def previous(self, node):
            self.steps += 1
            return super().previous(node)

    tree = Counting("<table>" + "<tr><td>1</td></tr>" * 500 + "<tr class=x><tr>")
    assert tree.select(selector)
    assert tree.steps < 5 * 500


def random_page(rng, depth=4):
    tags = [rng.choice(["div", "section", "article"]) for _ in range(rng.randint(depth > 2, 3) if depth else 0)]
    return "".join(
        f'<{tag} id="n{rng.getrandbits(40)}" class="{rng.choice("xy")}">t{random_page(rng, depth - 1)}</{tag}><!---->'
        for tag in tags
    )


def random_selector(rng, nested=False):
    def compound():
        tests = [
            "",
            "",
            ".x",
            ":first-child",
            ":last-of-type",
            ":only-child",
            ":nth-child(2n+1)",
            ":nth-last-of-type(2)",
        ]
        if not nested:
            tests += [f":{name}{random_selector(rng, True)})" for name in ("is(", "not(", "has(> ", "has(~ ")]
        return rng.choice(["div", "section", ".y"]) + rng.choice(tests)

    return compound() + "".join(rng.choice(" >+~") + compound() for _ in range(rng.randint(0, 1 if nested else 2)))


def test_both_trees_agree_with_lexbors_own_matching():
    rng = random.Random(1)
    for _ in range(40):
        page = random_page(rng)
        dom, source = Dom(page), Source(trees.parse(page, "html"), "html")
        for selector in (random_selector(rng) for _ in range(25)):
            expected = list(dict.fromkeys(node.id for node in dom.root.css(selector)))
            assert [node.id for node in dom.select(selector)] == expected, selector
            assert [node.get("id") for node in selectors.select(source, selectors.parse(selector))] == expected, (
                selector
            )
