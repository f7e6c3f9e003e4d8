import pytest

from webfresh.pipeline.impostors import CHALLENGE, SIGN_IN, recognise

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
    ],
    ids=range(9),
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
    ],
    ids=range(9),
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
    ],
    ids=range(4),
)
def test_another_redirect_is_not(url, page):
    assert verdict(page, url) == ""
