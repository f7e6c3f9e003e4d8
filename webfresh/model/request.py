"""How a URL is requested. Each field is the job-file key of the same name."""

from typing import Annotated, Literal

from msgspec import Struct

from webfresh.model.values import Count, Duration, Encoding, FilePath, Role, Size, WebAddress

Proxy = Annotated[str, Role("proxy")]


class Request(Struct, frozen=True):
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

    def proxy_for(self, url: str) -> str | None:
        return (self.https_proxy if url.startswith("https:") else self.http_proxy) or self.proxy
