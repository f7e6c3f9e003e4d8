"""The jobs that a list of addresses gives, and remarks on what was passed over."""

import re
from collections.abc import Iterable
from typing import Any

from webfresh.config.http_rules import _checked
from webfresh.util.text import one_line, printable
from webfresh.util.urls import without_login_and_query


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
        url = re.sub(r"(?i)^feed:(?:(//)|(?=http))", lambda match: "http://" * bool(match[1]), url).replace("${", "$%7B")
        try:
            _checked(url, ("http", "https"))
        except ValueError as error:
            reason = str(error) if re.match(r"(?i)https?:", url) else "not an http or https URL"
            shown = re.sub(r"//.*@|\?.*", lambda match: "//" * (match[0][0] == "/"), without_login_and_query(url))
            self.skip(line, f"{name} ({shown})" if name else shown, reason)
            return
        job = self._jobs.setdefault(url, {"name": printable(name), "url": url, "tags": [], "filters": filters})
        job["tags"] = list(dict.fromkeys(filter(None, (*job["tags"], *map(printable, tags)))))

    def skip(self, line: int, what: str, reason: str) -> None:
        self.remarks.append(f"{self.path}:{line}: passed over {one_line(what, 120)}: {reason}")
