"""The jobs that a list of addresses gives, and remarks on what was passed over."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from webfresh.util.text import one_line, printable
from webfresh.util.urls import is_web, without_login_and_query


class Listed:
    def __init__(self, path: str) -> None:
        self.path = path
        self.remarks: list[str] = []
        self._jobs: dict[str, dict[str, Any]] = {}

    @property
    def jobs(self) -> list[dict[str, Any]]:
        return [{key: value for key, value in job.items() if value} for job in self._jobs.values()]

    def add(self, line: int, url: str, name: str, tags: Iterable[str], filters: list[str]) -> None:
        """An address that comes again only adds its tags."""
        # A list from elsewhere must not be able to send one of the user's variables to its own server.
        url = re.sub(r"(?i)^feed:(?:(//)|(?=http))", lambda match: "http://" * bool(match[1]), url).replace(
            "${", "$%7B"
        )
        if not _is_usable(url):
            shown = re.sub(r"//.*@|\?.*", lambda match: "//" * (match[0][0] == "/"), without_login_and_query(url))
            self.skip(line, f"{name} ({shown})" if name else shown, "not a valid http or https URL")
            return
        job = self._jobs.setdefault(url, {"name": printable(name), "url": url, "tags": [], "filters": filters})
        job["tags"] = list(dict.fromkeys(filter(None, (*job["tags"], *map(printable, tags)))))

    def skip(self, line: int, what: str, reason: str) -> None:
        self.remarks.append(f"{self.path}:{line}: passed over {one_line(what, 120)}: {reason}")


def _is_usable(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = parts.hostname and " " not in parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(has_host) and is_web(url) and url.isprintable() and not re.search(r" https?://", url)
