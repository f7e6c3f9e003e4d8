"""robots.txt, as RFC 9309 has it, for every address that `each` asks for."""

import re
from urllib.parse import urljoin

from msgspec.structs import replace
from protego import Protego

from webfresh.engine.steps import Failed, Routine, Steps, download
from webfresh.engine.tasks import Download
from webfresh.model.job import Job
from webfresh.model.results import Failure
from webfresh.util.redaction import safe_url
from webfresh.util.text import decode
from webfresh.util.urls import origin_of

_AGENT = "webfresh"
_LONGEST_DELAY = 60  # seconds
_READ = 2_000_000  # bytes of a file that are used; the RFC asks for 500 KiB
_AGENT_LINE = re.compile(r"(?<![^\r\n])[ \t]*user[ -]?agent[ \t]*:[ \t]*([\w-]+)[^\r\n]*", re.I)


class Rules:
    """What one site allows."""

    def __init__(self, text: str = "") -> None:
        self._parsed = Protego.parse(_AGENT_LINE.sub(_whole_token, text))
        self.delay = min(self._parsed.crawl_delay(_AGENT) or 0, _LONGEST_DELAY)

    def allows(self, url: str) -> bool:
        return self._parsed.can_fetch(_without_dot_segments(url), _AGENT)


class Robots:
    """The rules of each site that one check of a job comes to. Each file is fetched once."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._sites: dict[str, Routine[Rules | Failure]] = {}

    def rules_for(self, url: str) -> Steps[Rules | Failure]:
        origin = origin_of(url)
        if origin not in self._sites:
            self._sites[origin] = Routine(self._read(origin))
        return (yield from self._sites[origin].wait())

    def refuse_if_barred(self, url: str) -> Steps[None]:
        rules = yield from self.rules_for(url)
        if isinstance(rules, Failure):
            raise Failed(rules)
        if not rules.allows(url):
            raise Failed(Failure(f"robots.txt bars {safe_url(url)}"))

    def _read(self, origin: str) -> Steps[Rules | Failure]:
        """Section 2.3.1: no file allows everything, and a server that cannot say allows nothing."""
        job = self._job.linked(f"{origin}/robots.txt", "")
        request = replace(job.request, method="", data=None, max_size=None, initialization_url=None, no_redirects=False)
        try:
            fetched = yield from download(Download(job.url, request))
        except Failed as error:
            failure = error.failure
            if failure.cause == "redirects" or (failure.cause == "http" and not failure.may_pass):
                return Rules()
            return replace(failure, message=f"robots.txt: {failure.message}", paused_until=0)
        assert fetched.body
        data = fetched.body.loaded().data or b""
        if len(data) > _READ:
            data = data[:_READ].rpartition(b"\n")[0]  # half a rule would say something else
        return Rules(decode(data, "; charset=utf-8"))


def _whole_token(line: re.Match[str]) -> str:
    """Protego would take the group of `Web` for ours, and not that of `webfresh/2`."""
    if line[1].lower() == _AGENT:
        return f"user-agent: {_AGENT}"
    return "user-agent: another"


def _without_dot_segments(url: str) -> str:
    """The address as the server will read it."""
    origin = origin_of(url)
    target = re.sub(r"^\w+://[^/?#]*/?", "", url)
    path, mark, query = target.partition("?")
    return urljoin(f"{origin}/", "./" + re.sub("%2[eE]", ".", path)) + mark + query
