"""Parameters that say who follows a link, or when, and not where it leads."""

import re
from base64 import urlsafe_b64decode
from functools import lru_cache
from urllib.parse import unquote

_ALWAYS = re.compile(
    # campaigns and click ids
    r"(?:utm|mtm|itm|hsa|pf_rd|pd_rd|wt)[_.].*|(?:pk|piwik|matomo)_(?:campaign|kwd|keyword|source|medium|content|cid)"
    r"|at_(?:campaign|medium|custom[0-9]|link_\w+|format)|ns_(?:campaign|mchannel|source|linkname|fee)"
    r"|(?:[gdy]|fb|ms|tw|tt|ys)clid|msclkid|msockid|[gw]braid|gclsrc|gad_\w+|srsltid|igsh(?:id)?|li_fat_id|mibextid"
    r"|_ga|_gl|mc_[ce]id|_hs(?:enc|mi)|__hs(?:tc|sc|fp)|hsctatracking|mkt_tok|vero_(?:id|conv)|oly_(?:anon|enc)_id"
    r"|_openstat|xtor|s_cid|s_kwcid|ef_id|icid|int_?cmp|cmpid|ocid|ncid|spm|trk|trkinfo|tracking_?id|click_?id"
    r"|irclickid|cjevent|ref_|ref_src|ref_url|__cft__.*|__tn__|__xts__.*|adobe_mc|_branch_match_id|__cf_chl_\w+"
    r"|_trk(?:sid|parms)|itm(?:meta|prp)|cm_(?:sp|mmc)|sca_esv|lipi|ajs_aid|(?:anonymous|distinct|amp_device)_?id"
    # sessions and form tokens
    r"|phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid|_wpnonce|_?[cx]srf[\w-]*|authenticity_token"
    # signatures that expire
    r"|x-(?:amz|goog)-(?:algorithm|credential|date|expires|security-token|signature|signedheaders)",
    re.I,
)
# These also name real things, as in ?sid=7 or ?session=2026. Only a long random value is a token.
_IF_RANDOM = re.compile(
    r"s|sid|(?:\w+_)?sess(?:ion)?[_-]?(?:id|key)?|(?:visit|visitor|request|trace)_?id|nonce|token|sig(?:nature)?|hmac"
    r"|dib|ved|[\w-]*(?:[_-]did|device_?id)|_{1,2}(?!id)[a-z]{2}(?:%5B[0-9]%5D)?",
    re.I,
)
_SWITCH = re.compile(r"[a-zA-Z][0-9]+(?=[a-zA-Z])")
_HEX = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.I)
_SHORT_HASH = re.compile(r"(?<![0-9a-z])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{8,}(?![0-9a-z])", re.I)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_IF_TIME = re.compile(r"_|cb|cache_?bust(?:er)?|nocache|rand(?:om)?|rnd|expires|qid", re.I)
_TIME = re.compile(r"[0-9]{10}|[0-9]{13}|0\.[0-9]{8,}")
# A link that passes through a click counter names its destination, plainly or in Base64, and is signed anew each time.
_DESTINATION = re.compile(
    r"(?:^|&)(?:u|ur[li]|q|to|target|dest(?:ination)?|link|src)=(?:(https?(?::|%3[aA])[^&]*)|\w{0,2}(aHR0c[\w-]*))"
)
_LONGEST = 4096  # which also bounds how often such links can nest
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*|/\(S\([a-z0-9]{24}\)\)", re.I)


def without_tracking(url: str) -> str:
    """The URL less its tracking and session parameters. A signed click counter gives way to its destination."""
    if "=" not in url and "(" not in url:
        return url
    address, hash_sign, fragment = url.partition("#")
    path, question_mark, query = address.partition("?")
    destination = _destination(query)
    if destination:
        return without_tracking(destination)
    return _PATH_SESSION.sub("", path) + _kept(question_mark, query) + _kept(hash_sign, fragment)


def _destination(query: str) -> str:
    if len(query) >= _LONGEST:
        return ""
    match = _DESTINATION.search(query)
    if not match or not any(_is_random(each.partition("=")[2]) for each in query.replace(match[0], "").split("&")):
        return ""
    plain, encoded = match.groups()
    if plain:
        return unquote(plain)
    if len(encoded) % 4 == 1:  # no Base64 has that length
        return ""
    return urlsafe_b64decode(encoded + "==").decode(errors="replace")


@lru_cache(maxsize=1024)  # the links of a menu share theirs
def _kept(mark: str, parameters: str) -> str:
    kept = [each for each in parameters.split("&") if not _is_tracking(each)]
    if not kept:
        return ""
    return mark + "&".join(kept)


def _is_tracking(parameter: str) -> bool:
    name, equals, value = parameter.partition("=")
    if not equals:
        return False
    if _ALWAYS.fullmatch(name):
        return True
    if _IF_RANDOM.fullmatch(name) and _is_random(value):
        return True
    return bool(_IF_TIME.fullmatch(name) and _TIME.fullmatch(value))


def is_token(value: str) -> bool:
    """Whether a machine made a value up, or read it off its clock."""
    return _is_random(value) or bool(_TIME.fullmatch(value) or _SHORT_HASH.search(value))


def _is_random(value: str) -> bool:
    """Words and dates do not switch between letters and digits as often."""
    return len(value) >= 20 and (len(_SWITCH.findall(_ESCAPE.sub(" ", value))) >= 2 or bool(_HEX.fullmatch(value)))
