"""Pages that come with status 200 in place of the page: bot challenges, firewalls, sign-in forms and error pages."""

import re
from itertools import islice
from typing import TYPE_CHECKING

from webfresh.util.text import decode
from webfresh.util.urls import host_of, without_login_and_query

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

CHALLENGE = (
    "the site sent a bot challenge or firewall page instead of the page;"
    " try use_browser: true, a browser's cookies, or checking less often"
)
SIGN_IN = "the site redirected to a sign-in form; renew the job's cookies or login"

_MOST_BLOCKS = 40  # links, paragraphs, list items and rows
_MOST_TEXT = 2000  # characters
_ENDS = 16_384  # bytes searched at each end of a body
_BLOCK = re.compile(rb"<(?:[aApP]|li|LI|tr|TR)[\s>]")
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|!--|html|head|body|script|meta|title)", re.I)

# Markup that these services put on their own pages only, and not on those that they protect.
_MARKUP = (
    "_cf_chl_opt", "cf-browser-verification", "cf-error-details",  # Cloudflare
    "bm-verify", "sec-if-cpt-container", "sec-cpt-if",  # Akamai
    "gokuprops", "/errors/validatecaptcha",  # Amazon
    "sucuri_cloudproxy_js", "sucuri-firewall-block",
    "udnsai=",  # Imperva
    "wsidchk",  # Imunify360
    "'host':'geo.captcha-delivery.com'",  # DataDome
    "px-captcha",  # HUMAN
    "anubis_challenge", "/.well-known/sgcaptcha", "/.well-known/ddos-guard/js-challenge",
)  # fmt: skip
# Protected pages have these too, so they count only on a page with no text.
_GATE_SCRIPTS = ("_incapsula_resource", "/tspd/", "slowaes.decrypt")
_SENTENCES = (
    "you are human", "you are a human", "you're human", "re not a robot", "re not a bot", "are you a robot",
    "are you a human", "robot or human", "checking your browser", "verifying your browser", "unusual traffic from your",
    "request is being verified", "site connection is secure", "you have been blocked", "requested url was rejected",
    "think you were a bot", "incapsula incident id", "enable javascript and cookies to continue",
    "access to this site has been limited", "access to this page has been denied", "blocked by our firewall",
    "blocked by network security",
    "kein roboter", "ein mensch sind", "pas un robot", "êtes humain", "no eres un robot", "non sei un robot",
    "geen robot", "вы не робот",
)  # fmt: skip
_TITLES = (
    "access denied", "request blocked", "request rejected", "ddos-guard", "human verification", "403 forbidden",
    "client challenge", "challenge validation", "vercel security checkpoint", "radware bot manager captcha",
    "pardon our interruption",
)  # fmt: skip
_CAPTCHAS = ("g-recaptcha", "h-captcha", "cf-turnstile")  # the classes of these widgets
_HINTS = tuple(hint.encode() for hint in (*_MARKUP, *_GATE_SCRIPTS, *_SENTENCES, *_TITLES, *_CAPTCHAS))
_FIELDS = "select, input:not([type=hidden], [type=submit], [type=button])"

_SIGN_IN_WORDS = (
    r"log[ _-]?[io]n|sign[ _-]?[io]n|anmeld(?:en|ung)|einloggen|connexion|se connecter|iniciar[ _-]sesi[oó]n|accedi"
    r"|inloggen|logga[ _-]in|zaloguj|entrar|вход|войти"
)
_SIGN_IN_URL = rf"(?i)[/._-](?:\w*login|{_SIGN_IN_WORDS}|sso|saml2?|oauth2?|auth(?:orize|enticate)?)(?:[/.;]|$)"
_STAND_IN = (
    r"(?i)\b(?:(?:application|server|internal|fatal|parse|database|unexpected) error|error (?:establishing|occurred)"
    r"|something went wrong|(?:page|404) not found|service (?:temporarily )?unavailable|bad gateway|please wait"
    r"|page (?:you[^.]{1,30} )?(?:(?:could ?n[o'’]t|can ?not|can['’]t) be found|does ?n[o'’]t exist)"
    r"|(?:site|page|service) is (?:\w+ )?(?:unavailable|unreachable|undergoing)|(?:under|down for) maintenance"
    r"|maintenance (?:mode|in progress|en cours)|en (?:cours de )?maintenance|wartungs(?:modus|arbeiten)"
    r"|en mantenimiento|in manutenzione|em manutenção|loading(?!\s\w)|redirecting|be redirected"
    r"|seite nicht gefunden|fehler ist aufgetreten|wird geladen|page introuvable|pas trouvé la page"
    r"|erreur (?:est survenue|s'est produite)|chargement en|página no encontrada|cargando)\b"
)
_MOST_STAND_IN = 1000  # characters
_AROUND = "header, nav, aside, footer, dialog, [role=banner], [role=dialog]"


def recognise(data: bytes, content_type: str, url: str, requested_url: str) -> str:
    """What stands in place of the page, and what to try. Empty for an ordinary body."""
    if not (_HTML_START.match(data) or ("html" in content_type.lower() and b"<" in data[:1024])):
        return ""
    if _may_be_challenge(data) and _is_challenge(_parse(data, content_type)):
        return CHALLENGE
    if url and _place(url) != _place(requested_url) and _is_sign_in(data, content_type, url):
        return SIGN_IN
    return ""


def is_stand_in(text: str, usual: str) -> bool:
    """Whether a page's text has given way to a few words on an error. A page that has become short keeps its title."""
    if len(text) > _MOST_STAND_IN or len(usual) < max(8 * len(text), _MOST_STAND_IN):
        return False
    title = next((line for line in usual.split("\n") if line.startswith("#")), "")
    return title not in filter(None, text.split("\n")) and bool(re.search(_STAND_IN, text))


def _may_be_challenge(data: bytes) -> bool:
    if next(islice(_BLOCK.finditer(data), _MOST_BLOCKS, None), None):
        return False
    ends = (data[:_ENDS] + data[max(_ENDS, len(data) - _ENDS) :]).lower()
    return any(hint in ends for hint in _HINTS)


def _is_challenge(page: "LexborHTMLParser") -> bool:
    markup, title = (page.html or "").lower(), _text(page, "title")
    text = _visible_text(page)
    if len(text) > _MOST_TEXT:
        return False
    if any(mark in markup and mark not in text for mark in _MARKUP + (() if text else _GATE_SCRIPTS)):
        return True
    # A form with a captcha asks for more than the captcha, and a note about challenges is marked as an article.
    if page.css_first("textarea:not([name*=captcha]), [type=email], [type=password], article") or (
        len(page.css("input[type=text], input:not([type])")) > 1
    ):
        return False
    if re.split(r" [|:–-] ", title)[0] in _TITLES or any(each in f"{title} {text}" for each in _SENTENCES):
        return True
    # In any language: a captcha and a few words. An invisible one is bound to a button, which does something else.
    has_captcha = page.css_first(", ".join(f"div.{name}:not([data-size=invisible])" for name in _CAPTCHAS))
    return bool(has_captcha) and len(text) < _MOST_TEXT / 4 and len(page.css("a")) < 4 and not page.css_first(_FIELDS)


def _is_sign_in(data: bytes, content_type: str, url: str) -> bool:
    is_named = bool(re.search(_SIGN_IN_URL, url))
    if not is_named and b"password" not in data:
        return False
    page = _parse(data, content_type)
    for part in reversed(page.css(_AROUND)):
        part.decompose()
    if not page.css_first("input[type=password]"):  # it may ask for the name first, or be built by a script
        return is_named and len(_visible_text(page)) < _MOST_TEXT / 4
    if is_named or re.search(rf"\b(?:{_SIGN_IN_WORDS})\b", _text(page, "title, h1")):
        return True
    page.strip_tags(["form", "a"])
    return not _visible_text(page)


def _place(url: str) -> tuple[str, str]:
    """What stays when a site only adds https, www or a slash."""
    path = without_login_and_query(url).split("/", 3)[3:]
    return host_of(url).removeprefix("www."), "".join(path).rstrip("/")


def _parse(data: bytes, content_type: str) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    return LexborHTMLParser(decode(data, content_type))


def _visible_text(page: "LexborHTMLParser") -> str:
    page.strip_tags(["script", "style"])
    return _text(page, "body")


def _text(page: "LexborHTMLParser", selector: str) -> str:
    words = " ".join(node.text(separator=" ") for node in page.css(selector)).split()
    return " ".join(words).lower().replace("’", "'")
