"""How a URL is requested, and what makes a later request conditional."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from webfresh.model.values import Count, Duration, Encoding, FilePath, Role, Size, WebAddress

Proxy = Annotated[str, Role("proxy")]


class Factory(Struct, frozen=True):
    """What makes a requests auth object or transport adapter, from a hooks file."""

    name: str  # an adapter's is its URL prefix
    make: Callable[..., Any]
    options: dict[str, Any] = {}


class Request(Struct, frozen=True):
    """Each field is the job-file key of the same name."""

    method: Annotated[str, Role("method")] = ""
    headers: Annotated[dict[str, str], Role("headers")] = {}
    cookies: Annotated[dict[str, str], Role("cookies")] = {}
    cookie_file: FilePath | None = None
    data: Annotated[str | None, Role("data")] = None
    encoding: Encoding | None = None
    timeout: Duration | None = None
    max_size: Size | None = None
    retries: Count = 1
    same_site_delay: Duration = 0
    proxy: Proxy | None = None
    http_proxy: Proxy | None = None
    https_proxy: Proxy | None = None
    ssl_no_verify: bool = False
    ca_file: FilePath | None = None
    client_cert: FilePath | None = None
    client_key: FilePath | None = None
    ignore_dh_key_too_small: bool = False
    no_redirects: bool = False
    no_conditional_request: bool = False
    initialization_url: WebAddress | None = None
    empty_as_transient: bool = False
    stderr: Literal["ignore", "urlwatch", "fail", "stdout"] = "ignore"
    auth: Annotated[Factory | None, Role("auth")] = None
    adapters: tuple[Factory, ...] = ()  # the longest prefix first

    @property
    def seconds(self) -> float:
        return 60 if self.timeout is None else self.timeout

    @property
    def size_limit(self) -> int:
        return self.max_size or 100_000_000

    @property
    def verb(self) -> str:
        return self.method or ("GET" if self.data is None else "POST")

    @property
    def idempotent(self) -> bool:
        return self.verb in ("GET", "HEAD", "OPTIONS", "PUT", "DELETE", "TRACE")

    def without_credentials(self) -> "Request":
        """For another site than the job's own."""
        return replace(self, headers={}, cookies={}, cookie_file=None, client_cert=None, client_key=None, auth=None)

    def proxy_for(self, url: str) -> str | None:
        return (self.https_proxy if url.startswith("https:") else self.http_proxy) or self.proxy


class Validators(Struct, frozen=True, omit_defaults=True):
    """What a server gave to make a later request conditional."""

    scope: str  # a fingerprint of the URL that gave them
    etag: str = ""
    last_modified: str = ""
    date_is_safe: bool = False
    expires: float = 0  # from then on they are not sent, and so are confirmed by a whole fetch
    confirm_at: float = 0  # from then on a 304 is checked by a whole fetch
    known_since: float = 0  # when the job first got any
