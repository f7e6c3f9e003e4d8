import pytest

from webfresh.extract.error_pages import CHALLENGE, SIGN_IN, recognise

URL = "https://a.test/orders"
LOGIN = "<form><label>Name <input name=u></label><input type=password><button>Go</button></form>"
PROSE = "<p>" + "The ferry leaves at ten and is back by noon. " * 60


def verdict(page, url=URL):
    return recognise(page.encode(), "text/html", url, f"{URL}?page=2")


@pytest.mark.parametrize(
    "page",
    [
        "<title>Just a moment...</title><script>window._cf_chl_opt={cRay:'1'}</script>",
        "<html><script src='/_Incapsula_Resource?SWJIYLWA=1'></script><body></body></html>",
        "<title>Request Rejected</title>The requested URL was rejected. Your support ID is: 12",
        "<TITLE>Access Denied</TITLE><H1>Access Denied</H1>Reference #18.1",
        "<h1>Shop</h1><p>Please confirm that you’re not a robot<form><input type=text name=code></form>",
        f"<style>{'a{}' * 50_000}</style><p>Einen Moment. Bestätigen Sie, dass Sie kein Roboter sind.",
        "<body><iframe id=sec-cpt-if provider=crypto src=/x></iframe>",
        "<title>Client Challenge</title><link href=/_fs-ch-1/assets/styles.css><p>Please enable JavaScript.",
        "<p>Please enable JS<script>var dd={'rt':'c','host':'geo.captcha-delivery.com'}</script>",
        "<h1>Hetkinen</h1><form><div class=g-recaptcha></div><input type=hidden><input type=submit></form>",
        "<p>Chwileczkę<div class=cf-turnstile></div>",
    ],
    ids=range(11),
)
def test_a_challenge_is_recognised(page):
    assert verdict(page) == CHALLENGE


@pytest.mark.parametrize(
    "page",
    [
        "<h1>Registration is closed</h1>",
        "<h1>Registration is closed</h1><script src='/_Incapsula_Resource?SWJIYLWA=1'></script>",
        "<p>Sold out<script src='/cdn-cgi/challenge-platform/scripts/jsd/main.js'></script>",
        f"<title>Access denied</title><h1>Why Cloudflare says: checking your browser</h1>{PROSE}",
        "<h1>Tip</h1><p>Search the source for <code>_cf_chl_opt</code>.",
        "<h1>Guest book</h1><form><textarea></textarea>Prove that you are human<div class=g-recaptcha></div></form>",
        f"<h1>Sign in</h1>{LOGIN}",
        "<p>Sold out<script src=/_fs-ch-1/challenge.js></script>",
        "<meta http-equiv=Content-Security-Policy content='frame-src *.captcha-delivery.com'><p>Sold out",
        "<h1>Tickets</h1><form><select><option>Friday</select><div class=h-captcha></div></form>",
        "<h1>Tickets</h1><form><button class=g-recaptcha>Buy</button></form>",
        "<p>Sold out<div class=g-recaptcha data-size=invisible></div>",
        "<h1>Book</h1><form><select><option>Friday</select><input type=checkbox> Confirm that you are human</form>",
        "<h1>Book</h1><form><input type=date><input name=sum> Confirm that you are human</form>",
    ],
    ids=range(14),
)
def test_an_ordinary_page_is_not(page):
    assert verdict(page) == ""


def test_only_html_is_looked_at():
    assert recognise(b'{"error": "verify you are human"}', "application/json", URL, URL) == ""


@pytest.mark.parametrize(
    ("url", "page"),
    [
        ("https://a.test/users/sign_in", LOGIN + PROSE),
        ("https://a.test/", f"<title>Anmelden</title><p>Willkommen{LOGIN}"),
        ("https://a.test/gate", LOGIN),
        ("https://login.b.test/common", "<div id=app></div>"),
    ],
    ids=range(4),
)
def test_a_redirect_to_a_sign_in_form_is_recognised(url, page):
    assert verdict(page, url) == SIGN_IN


@pytest.mark.parametrize(
    ("url", "page"),
    [
        ("http://www.a.test/orders/", f"<h1>Sign in</h1>{LOGIN}"),
        ("https://a.test/new", f"<header><h1>Log in</h1>{LOGIN}</header><p>No orders"),
        ("https://a.test/new", f"<div>{LOGIN}</div><h1>Registration is closed</h1>"),
        ("https://a.test/help/login", PROSE),
        ("https://a.test/news/new-login", "<p>From Monday, one account serves all our piers."),
        ("https://a.test/news/login", "<h1>One account</h1><p>From Monday, it serves all our piers."),
        ("https://a.test/news/7", f"<h1>Our new login</h1><p>It starts on Monday.<div>{LOGIN}</div>"),
    ],
    ids=range(7),
)
def test_another_redirect_is_not(url, page):
    assert verdict(page, url) == ""


FERRIES = f"<h1>Ferries</h1>{PROSE}"


def statuses(wf, site, pages, **keys):
    wf.jobs({"url": site.put("/p.html", FERRIES), "filters": ["content"], **keys})
    wf.results()
    return [site.put("/p.html", page) and wf.results()[0].status for page in pages]


@pytest.mark.parametrize(
    "page",
    [
        "<h2>Application error: a client-side exception</h2>",
        "<p>Loading...",
        "<h1>Site en maintenance</h1>",
        "<h1>404</h1><p>The page you asked for could not be found.",
        "<h1>Sorry</h1><p>This page doesn’t exist.",
    ],
    ids=range(5),
)
def test_an_error_page_that_passes_is_no_change(wf, site, page):
    assert statuses(wf, site, [page, page, FERRIES]) == ["error", "error", "unchanged"]


def test_an_error_page_is_quoted(wf, site):
    statuses(wf, site, ["<p>Down for maintenance until six"])
    assert '"Down for maintenance until six" instead of the page' in wf.results()[0].error


def test_an_error_page_that_stays_for_half_a_day_is_a_change(wf, site, clock):
    assert statuses(wf, site, ["<h1>Page not found</h1>"]) == ["error"]
    clock(13 * 3600)
    assert [wf.results()[0].status for _ in range(3)] == ["error", "changed", "unchanged"]


def test_allow_empty_believes_an_error_page_at_once(wf, site):
    assert statuses(wf, site, ["<h1>Page not found</h1>"], allow_empty=True) == ["changed"]


@pytest.mark.parametrize(
    "page",
    [
        "<p>Registration is closed.",
        "<h1>Ferries</h1><p>Pier 2 is under maintenance.",
        f"{PROSE}<p>Loading...",
        "<p>No open incidents. We are looking into Monday's database error.",
        "<p>The database error is fixed.",
    ],
    ids=range(5),
)
def test_a_page_that_is_still_the_page_is_a_change(wf, site, page):
    assert statuses(wf, site, [page]) == ["changed"]


def test_a_selection_that_has_become_short_is_a_change(wf, site):
    assert statuses(wf, site, ["<p>Pier 2 is under maintenance."], filters=[{"css": "p"}, "content"]) == ["changed"]
