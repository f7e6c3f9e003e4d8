"""Pages that come with status 200 in place of the page: challenges, sign-in and consent forms, error pages."""

import re
from itertools import islice
from typing import TYPE_CHECKING

from webfresh.util.text import decode
from webfresh.util.urls import host_of, without_login_and_query

if TYPE_CHECKING:
    from webfresh.extract.page import Page

CHALLENGE = (
    "the site sent a bot challenge or firewall page instead of the page;"
    " try use_browser: true, a browser's cookies, or checking less often"
)
SIGN_IN = "the site redirected to a sign-in form; renew the job's cookies or login"
CONSENT = (
    "the site redirected to a consent page;"
    " give the job a browser's cookies, or use_browser: true and a step that clicks its button"
)

_MOST_BLOCKS = 40  # links, paragraphs, list items and rows
_MOST_TEXT = 2000  # characters
_FEW_WORDS = 500  # characters beside a captcha, or on a sign-in page with no password field
_FEW_LINKS = 3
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
# A form with a captcha asks for more than the captcha, and a note about challenges is marked as an article.
_OWN_BUSINESS = (
    "article, select, textarea:not([name*=captcha]),"
    " input:is([type=email], [type=password], [type=tel], [type=date], [type=time], [type=number], [type=radio])"
)

_SIGN_IN_WORDS = (
    r"log[ _-]?[io]n|sign[ _-]?[io]n|anmeld(?:en|ung)|einloggen|connexion|se connecter|iniciar[ _-]sesi[oó]n|accedi"
    r"|inloggen|logga[ _-]in|zaloguj|entrar|вход|войти"
)
_WHOSE = r"(?:(?:wp|user|member|customer|account|admin|please|bitte)[ _-])?"
# A whole segment or label, since a story may be at /news/new-login.
_SIGN_IN_URL = (
    rf"(?i)[/.]{_WHOSE}(?:[a-z]*login|{_SIGN_IN_WORDS}|sso|saml2?|oauth2?|auth(?:orize|enticate)?)(?:[/.;?]|$)"
)
_SIGN_IN_TITLE = rf"(?i)(?:^|[|:·–—-] ){_WHOSE}(?:{_SIGN_IN_WORDS})\b"
_CONSENT_URL = r"(?i)[/._-](?:\w*consent|cookie[_-]?(?:wall|gate)|privacy[_-]?(?:wall|gate)|zustimmung)(?:[/.;_-]|$)"
_CONSENT_TITLE = (
    r"(?i)cookie|consent|privacy (?:choices|settings|preferences)|(?:value|respect) your privacy|before you continue"
    r"|zustimmung|einwilligung|bevor sie|avant de continuer|antes de continuar|prima di continuare|toestemming"
)
_CONSENT_SUBJECT = r"(?i)cookie|privacy|datenschutz|confidentialit|privacidad"
_ACCEPTS = r"(?i)accept|agree|allow|akzeptier|zustimm|einverstanden|acept|accett|aceit|akkoord|godkänn|zgadzam"
_LONGEST_CONSENT = 6000  # characters
_ERROR = (
    r"(?i)\b(?:(?:application|server|internal|fatal|parse|database|unexpected) error|error (?:establishing|occurred)"
    r"|something went wrong|(?:page|404) not found|service (?:temporarily )?unavailable|bad gateway|please wait"
    r"|page (?:you[^.]{1,30} )?(?:(?:could ?n[o'’]t|can ?not|can['’]t) be found|does ?n[o'’]t exist)"
    r"|(?:site|page|service) is (?:\w+ )?(?:unavailable|unreachable|undergoing)|(?:under|down for) maintenance"
    r"|maintenance (?:mode|in progress|en cours)|en (?:cours de )?maintenance|wartungs(?:modus|arbeiten)"
    r"|en mantenimiento|in manutenzione|em manutenção|loading(?!\s\w)|redirecting|be redirected"
    r"|seite nicht gefunden|fehler ist aufgetreten|wird geladen|page introuvable|pas trouvé la page"
    r"|erreur (?:est survenue|s'est produite)|chargement en|página no encontrada|cargando)\b"
)
_IS_OVER = (
    r"(?i)\b(?:(?:is|are|was|were|been|now) (?:fixed|resolved|over|finished|completed?)\b|(?:ist|wurde) behoben"
    r"|(?:est|été) (?:résolu|corrigé|terminé)|(?:está|ha sido|fue) (?:resuelt|solucionad))"
)
_MOST_STAND_IN = 1000  # characters
_LEAST_SHRINKAGE = 8  # how many times longer the usual text is
_LEAST_SENTENCE = 3  # words; a site's name or an apology may come before what is wrong


def recognise(data: bytes, content_type: str, url: str, requested_url: str) -> str:
    """What stands in place of the page, and what to try. Empty for an ordinary body."""
    if not (_HTML_START.match(data) or ("html" in content_type.lower() and b"<" in data[:1024])):
        return ""
    if _may_be_challenge(data) and _is_challenge(decode(data, content_type)):
        return CHALLENGE
    if not url or _place(url) == _place(requested_url):
        return ""
    html = decode(data, content_type)
    if _is_sign_in(html, url):
        return SIGN_IN
    # A job may well watch a cookie policy, and that may move.
    if not re.search(f"{_CONSENT_SUBJECT}|consent", _place(requested_url)[1]) and _is_consent(html, url):
        return CONSENT
    return ""


def asks_to_sign_in(html: str, url: str) -> bool:
    """Whether a page is a sign-in form, although its address does not say that it is meant to be one."""
    return not re.search(_SIGN_IN_URL, url) and _is_sign_in(html, url)


def is_same_page(html: str, earlier: str) -> bool:
    """Whether a page has the title and the heading that it had. One that only asks for a captcha has its own."""
    pages = [_parse(html), _parse(earlier)]
    headings = [_words(page, "h1") for page in pages]
    return bool(headings[0]) and headings[0] == headings[1] and pages[0].title == pages[1].title


def is_stand_in(text: str, usual: str) -> bool:
    """Whether a page's text has given way to a few words on an error. A page that has become short keeps its title."""
    if len(text) > _MOST_STAND_IN or len(usual) < max(_LEAST_SHRINKAGE * len(text), _MOST_STAND_IN):
        return False
    lines = text.split("\n")
    title = next((line for line in usual.split("\n") if line.startswith("#")), None)
    if title in lines or re.search(_IS_OVER, text):
        return False
    headings = [line for line in lines if line.startswith("#")]
    return any(re.search(_ERROR, words) for words in headings + _opening(lines))


def _opening(lines: list[str]) -> list[str]:
    """The text up to the end of its first sentence. An error page says at once what is wrong."""
    opening = []
    for line in lines:
        for phrase in re.split(r"(?<=[.!]) ", line):
            opening.append(phrase)
            if phrase.endswith(".") and len(phrase.split()) >= _LEAST_SENTENCE and "sorry" not in phrase.lower():
                return opening
    return opening


def _may_be_challenge(data: bytes) -> bool:
    if next(islice(_BLOCK.finditer(data), _MOST_BLOCKS, None), None):
        return False
    ends = (data[:_ENDS] + data[max(_ENDS, len(data) - _ENDS) :]).lower()
    return any(hint in ends for hint in _HINTS)


def _is_challenge(html: str) -> bool:
    page = _parse(html)
    text = _words(page, "body")
    if len(text) > _MOST_TEXT:
        return False
    markup = html.lower()
    if any(mark in markup and mark not in text for mark in _MARKUP):
        return True
    if not text and any(mark in markup for mark in _GATE_SCRIPTS):
        return True
    if page.find(_OWN_BUSINESS) or len(page.find("input[type=text], input:not([type])")) > 1:
        return False
    title = page.title.lower().replace("’", "'")
    if re.split(r" [|:–-] ", title)[0] in _TITLES or any(each in f"{title} {text}" for each in _SENTENCES):
        return True
    # In any language: a captcha and a few words. An invisible one is bound to a button, which does something else.
    captchas = page.find(", ".join(f"div.{name}:not([data-size=invisible])" for name in _CAPTCHAS))
    return bool(captchas) and len(text) < _FEW_WORDS and len(page.find("a")) <= _FEW_LINKS and not page.find(_FIELDS)


def _is_sign_in(html: str, url: str) -> bool:
    from webfresh.extract.page import landmark

    is_named = bool(re.search(_SIGN_IN_URL, url))
    if not is_named and "password" not in html:
        return False
    page = _parse(html)
    for node in page.body.css("body *"):
        if landmark(node.tag or "", node.attributes):  # any page may have a sign-in form in its header
            node.decompose(recursive=False)
    if not page.find("input[type=password]"):  # it may ask for the name first, or be built by a script
        is_story = page.find("h1, h2") and page.find("p") and not page.find("input, button")
        return is_named and len(_words(page, "body")) < _FEW_WORDS and not is_story
    if is_named or any(re.search(_SIGN_IN_TITLE, title) for title in (page.title, _words(page, "h1"))):
        return True
    page.body.strip_tags(["form", "a"])
    return not _words(page, "body")


def _is_consent(html: str, url: str) -> bool:
    """Any page may have a cookie banner, so this one must be named for it, in its address or its title."""
    is_named = bool(re.search(_CONSENT_URL, url))
    if not (is_named or re.search(_CONSENT_SUBJECT, html)):
        return False
    page = _parse(html)
    text = _words(page, "body")
    if is_named and not text:  # a script builds it
        return True
    if not (is_named or re.search(_CONSENT_TITLE, page.title)) or len(text) > _LONGEST_CONSENT:
        return False
    labels = [_words(page, "button, a"), *(page.attribute(node, "value") for node in page.find("input[type=submit]"))]
    return bool(re.search(_CONSENT_SUBJECT, text) and re.search(_ACCEPTS, " ".join(labels)))


def _place(url: str) -> tuple[str, str]:
    """What stays when a site only adds https, www or a slash."""
    path = without_login_and_query(url).split("/", 3)[3:]
    return host_of(url).removeprefix("www."), "".join(path).rstrip("/")


def _parse(html: str) -> "Page":
    from webfresh.extract.page import Page

    return Page(html)


def _words(page: "Page", selector: str) -> str:
    words = " ".join(node.text(separator=" ") for node in page.find(selector)).split()
    return " ".join(words).lower().replace("’", "'")
