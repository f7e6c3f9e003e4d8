"""Where a fetch stands on its way along its redirects, and the rules for going on."""

from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from webfresh.errors import CheckError
from webfresh.model.responses import Body
from webfresh.util.urls import host_of, is_same_site

if TYPE_CHECKING:  # it imports requests, which the engine leaves until a request is sent
    from webfresh.fetch.http.cookies import Jar

MAX_REDIRECTS = 20
REDIRECTS = (301, 302, 303, 307, 308)
_PERMANENT = (301, 308)


class RedirectState(Struct):
    """A fetch on its way along its redirects. Any worker can take it further."""

    url: str
    method: str
    body: bytes | None
    hops: int = 0
    permanent_hops: int = 0
    moved_to: str = ""
    jar: "Jar | None" = None
    got_cookie: bool = False
    token: str = ""  # what the job's auth class has sent
    spent: float = 0  # seconds of the job's timeout
    claimed_unchanged: bool = False  # a 304 was not believed, and the body is being fetched
    stub: Body | None = None  # the first page that led on by a refresh or a frame

    def follow(self, status: int, target: str, home: str) -> None:
        """Go on to `target`. `home` is the job's own URL."""
        if self.hops >= MAX_REDIRECTS:
            message = f"too many redirects: a loop, or more than {MAX_REDIRECTS}"
            raise CheckError(message, "redirects", http_status=status)
        url = _web_url(self.url, target)
        if not url:
            raise CheckError("the redirect leads to something that is not an http or https URL", http_status=status)
        if (status == 303 and self.method != "HEAD") or (status in (301, 302) and self.method == "POST"):
            self.method = "GET"
            self.body = None
        if self.body and not is_same_site(home, url):
            raise CheckError("the redirect would send the job's data to another host", http_status=status)
        if status in _PERMANENT and self.permanent_hops == self.hops:
            self.permanent_hops += 1
            self.moved_to = url
        self.url = url
        self.hops += 1


def _web_url(base: str, target: str) -> str:
    """Empty unless it leads to an http or https URL."""
    try:
        url = urljoin(base, target)
        if urlsplit(url).scheme in ("http", "https") and host_of(url):
            return url
    except ValueError:
        pass
    return ""
