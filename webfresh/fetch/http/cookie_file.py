"""A Netscape cookies.txt: gives a job the cookies of its site, and takes back those that the site renews."""

import contextlib
import logging
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from webfresh.errors import CheckError
from webfresh.util.redaction import SENSITIVE_NAME, Secrets
from webfresh.util.text import decode, encode, human_size, read_at_most
from webfresh.util.urls import is_ip_address

MAX_BYTES = 10_000_000
MOST_PER_SITE = 180  # as in browsers; past it, only known cookies are renewed
_HTTP_ONLY = "#HttpOnly_"
_FLAGS = {"TRUE": True, "FALSE": False}
_LOCK_WAIT = 10
_SECRET_LENGTH = 12


class Cookie(NamedTuple):
    """One line of the file."""

    domain: str  # without a leading dot
    subdomains: bool
    path: str
    name: str
    value: str
    secure: bool = False
    expires: int = 0  # 0 for a session cookie
    http_only: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        return self[:4]

    @property
    def dotted_domain(self) -> str:
        """As files and browsers write it."""
        if self.subdomains:
            return f".{self.domain}"
        return self.domain

    def is_for_site(self, url: str) -> bool:
        """For this URL's host, its twin with or without `www`, or a host beneath it."""
        host = _host(url)
        if self.subdomains and host.endswith(f".{self.domain}"):
            return True
        return f".{self.domain}".endswith(f".{host.removeprefix('www.')}")

    def has_expired(self, now: float) -> bool:
        return 0 < self.expires <= now

    def line(self) -> str:
        flags = (str(self.subdomains).upper(), self.path, str(self.secure).upper(), str(self.expires))
        line = "\t".join((self.dotted_domain, *flags, self.name, self.value))
        if self.http_only:
            return _HTTP_ONLY + line
        return line


Lines = tuple[tuple[str, Cookie | None], ...]


def load(path: str, url: str) -> list[Cookie]:
    """The cookies for the site of this URL that have not expired."""
    now = time.time()
    found = {cookie.key: cookie for _, cookie in _read(path) if cookie and cookie.is_for_site(url)}
    return [cookie for cookie in found.values() if not cookie.has_expired(now)]


def save(path: str, url: str, before: Iterable[Cookie], after: Iterable[Cookie]) -> None:
    """Write what the site of this URL changed. The rest stays, as others may have renewed it meanwhile."""
    old = {each.key: each for each in before if each.is_for_site(url)}
    new = {each.key: each for each in after if each.is_for_site(url)}
    changes = {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}
    if not changes:
        return
    path = os.path.realpath(path)
    try:
        with _locked(path):
            _replace(path, _merged(_read(path), changes, url))
    except OSError as error:  # the page itself has come, and may hold a change
        _warn_once(f"cookie_file: cannot write {path} ({error.strerror}), so the login may not last")


def is_secret(name: str, value: str) -> bool:
    """A short one, as in region=eu-west-1, is a preference; to redact it would garble the page's text."""
    return len(value) >= _SECRET_LENGTH or bool(SENSITIVE_NAME.search(name))


def secrets(cookies: Iterable[Cookie]) -> Secrets:
    """Each cookie has one placeholder, so that a page that echoes it does not change when it is renewed."""
    pairs = {
        form: f"${{cookie {cookie.name}}}"
        for cookie in cookies
        if is_secret(cookie.name, cookie.value)
        for value in (cookie.value.strip('"'), unquote(cookie.value.strip('"')))
        for form, _ in Secrets.of([("", value)]).pairs
    }
    return Secrets(tuple(sorted(pairs.items(), key=lambda pair: -len(pair[0]))))


@lru_cache(maxsize=64)
def _host(url: str) -> str:
    host = urlsplit(url).hostname or ""
    if host.isascii():
        return host
    import idna

    return idna.encode(host, uts46=True).decode()


def _read(path: str) -> Lines:
    try:
        with open(path, "rb") as file:
            data = read_at_most(file, MAX_BYTES + 1)
    except OSError as error:
        raise CheckError(f"cookie_file: cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise CheckError(f"cookie_file: {path} is larger than the limit of {human_size(MAX_BYTES)}")
    return _parsed(path, data)


@lru_cache(maxsize=4)
def _parsed(path: str, data: bytes) -> Lines:
    lines = []
    for number, line in enumerate(re.split("[\r\n]", decode(data, "text/plain; charset=utf-8").rstrip("\r\n")), 1):
        try:
            lines.append((line, _cookie(line.strip())))
        except (ValueError, KeyError, OverflowError):  # the line is not shown, since it may hold a secret
            raise CheckError(
                f"cookie_file: {path}:{number} is not a cookie in the Netscape format (domain, subdomains, path,"
                " secure, expiry, name and value, between tabs); export the cookies in that format"
            ) from None
    return tuple(lines)


def _cookie(line: str) -> Cookie | None:
    http_only = line.lower().startswith(_HTTP_ONLY.lower())
    if not line or (line.startswith("#") and not http_only):
        return None
    if http_only:
        line = line[len(_HTTP_ONLY) :]
    fields = line.split("\t") if "\t" in line else line.split(None, 6)
    if len(fields) == 6:  # its value is empty
        fields.append("")
    written, flag, path, secure, expires, name, value = (field.strip() for field in fields)
    domain = written.lower().lstrip(".").strip("[]")
    subdomains = (_FLAGS[flag.upper()] or written.startswith(".")) and not is_ip_address(domain)
    expiry = max(int(float(expires or 0)), 0)
    return Cookie(domain, subdomains, path or "/", name, value, _FLAGS[secure.upper()], expiry, http_only)


def _merged(lines: Lines, changes: Mapping[tuple[object, ...], Cookie | None], url: str) -> Iterator[str]:
    """The file's lines with the changes made. None in `changes` deletes a cookie."""
    unwritten = dict(changes)
    room = MOST_PER_SITE
    for line, cookie in lines:
        if cookie is None or not cookie.is_for_site(url):
            yield line
            continue
        if cookie.key in changes:
            cookie = unwritten.pop(cookie.key, None)
        if cookie and _is_worth_writing(cookie):
            room -= 1
            yield cookie.line()
    added = [cookie.line() for cookie in unwritten.values() if cookie and _is_worth_writing(cookie)]
    yield from added[: max(room, 0)]


def _is_worth_writing(cookie: Cookie) -> bool:
    # A tab or a line break from the site would make another line, for any domain.
    is_one_line = f"{cookie.domain}{cookie.path}{cookie.name}{cookie.value}".isprintable()
    return is_one_line and not cookie.has_expired(time.time())


def _replace(path: str, lines: Iterable[str]) -> None:
    import tempfile

    data = encode("".join(f"{line}\n" for line in lines))
    handle, staging = tempfile.mkstemp(".part", ".webfresh-", os.path.dirname(path))  # for its owner alone
    try:
        with open(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        os.replace(staging, path)
    except BaseException:
        os.unlink(staging)
        raise


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """Against other threads and processes. The lock is a file beside it, since this one is replaced."""
    folder, name = os.path.split(path)
    handle = os.open(os.path.join(folder, f".{name}.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        end = time.monotonic() + _LOCK_WAIT
        while True:
            try:
                _lock(handle)
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() > end:
                    raise
                time.sleep(0.005)
        yield
    finally:
        os.close(handle)


def _lock(handle: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("webfresh").warning("%s", message)
