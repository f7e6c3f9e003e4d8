"""Changes as Atom feeds (RFC 4287): a post for each change of a text, and for each entry of a feed or a list."""

import re
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from html import escape
from typing import NamedTuple
from urllib.parse import quote, urljoin

from msgspec import Struct

from webfresh.compare.diff.summary import summary_of
from webfresh.model.changes import Change
from webfresh.model.entries import Enclosure, Entry
from webfresh.model.job import Job
from webfresh.report import html
from webfresh.report.history import History
from webfresh.report.layout import Layout
from webfresh.report.times import Clock, iso
from webfresh.schedule import DAY
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.text import encode, one_line, printable
from webfresh.util.urls import is_web

_NAMESPACE = "http://www.w3.org/2005/Atom"
_LEAST_POSTS = 100
_WINDOW = 2 * DAY  # all of it stays, so that a reader who polls daily misses nothing of a burst
_MOST_POSTS = 5000
_FULL_SIZE = 8_000_000  # characters; readers refuse very large feeds, so further posts have only a summary
_ROOM = 20_000  # about the bytes of one diff
_NOT_IN_AN_IRI = re.compile(r"[^\w.~!$&'()*+,;=:@/?%-]")  # beyond ASCII, only letters and digits stay
_PLAYERS = {"audio": {"src", "controls"}, "video": {"src", "controls", "poster"}, "source": {"src", "type"}}
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.A)


class Post(Struct, frozen=True, array_like=True):
    """An entry of our own feed, as XML."""

    time: float
    xml: str


class _Changed(NamedTuple):
    """One stored change."""

    listed: Job
    page: Job | None  # the one that changed, under `each`
    id: str
    number: int
    time: float
    change: Change
    held: str


def changes_feed(archive: Archive, name: str, clock: Clock, address: str = "") -> str:
    """Of all jobs. `name` sets this feed apart from others of the same history, and `address` is where it is served."""
    posts = [post for _, post in posts_of(archive, None, clock)]
    return _feed(posts, f"{archive.databases[0].token} {name}", "webfresh changes", address)


def job_feed(archive: Archive, record: Record, clock: Clock, past: History, address: str) -> str:
    job = record.job
    posts = []
    if any(step.change for step in past.steps) or past.versions > len(past.steps):
        layouts = {(step.id, step.number): step.laid for step in past.steps if step.laid}
        writer = _Writer(clock, layouts, names_jobs=False)
        posts = [post for _, post in writer.posts(_changes(archive, {job.index}))]
    return _feed(posts, f"job {archive.id_of(record)}", job.name, address, job.link)


def feed_of_tag(tag: str, posts: Iterable[Post], owner: str, address: str) -> str:
    """From the posts of each job file that has the tag."""
    kept: list[Post] = []
    for post in sorted(posts, key=lambda post: -post.time):
        if _is_full(kept, post.time):
            break
        kept.append(post)
    return _feed(kept, f"tag {owner} {tag.casefold()}", f"webfresh: {tag}", address)


def posts_of(archive: Archive, indexes: Collection[int] | None, clock: Clock) -> list[tuple[Job, Post]]:
    """Of these jobs, or of all."""
    return list(_Writer(clock, {}, names_jobs=True).posts(_changes(archive, indexes)))


def _changes(archive: Archive, indexes: Collection[int] | None) -> Iterator[_Changed]:
    for record, entry in timeline.changes(archive, only=indexes):
        version = record.version(entry.version, with_text=False)
        if version and version.change and (version.change.hunks or version.change.picture):
            page = record.job if record.parent else None
            listed = (record.parent or record).job
            yield _Changed(listed, page, entry.id, entry.version, entry.time, version.change, entry.held or "")


def _is_full(posts: Sequence[Post], time: float) -> bool:
    """Whether a feed of these posts, newest first, takes no further one of this time."""
    if len(posts) < _LEAST_POSTS:
        return False
    is_same_change = time == posts[-1].time
    return len(posts) >= _MOST_POSTS or (time < posts[0].time - _WINDOW and not is_same_change)


class _Writer:
    """Writes the posts of one feed. `layouts` has the diffs that were laid out for a page already."""

    def __init__(self, clock: Clock, layouts: dict[tuple[str, int], Layout], *, names_jobs: bool) -> None:
        self._clock = clock
        self._layouts = layouts
        self._names_jobs = names_jobs
        self._room = _FULL_SIZE

    def posts(self, changes: Iterable[_Changed]) -> Iterator[tuple[Job, Post]]:
        written: list[Post] = []
        for changed in changes:
            for place in range(len(changed.change.entries) or 1):
                if _is_full(written, changed.time):
                    return
                if changed.change.entries:
                    post = self._of_entry(changed, place)
                else:
                    post = self._of_diff(changed)
                self._room -= len(post.xml)
                written.append(post)
                yield changed.listed, post

    def _of_diff(self, changed: _Changed) -> Post:
        job = changed.page or changed.listed
        title = summary_of(changed.change)
        content = _paragraph(title)
        if self._names_jobs or changed.page:
            title = f"{job.name}: {title}"
        if self._room > 0:
            laid = self._layouts.get((changed.id, changed.number))
            content = self._diff(changed, laid)
            if laid and len(content) > _ROOM:  # a page has more room
                content = self._diff(changed, None)
        head = _head(f"{changed.id} {changed.time}", title, changed.time, changed.listed.name, job.link)
        return _post(changed, head, content)

    def _diff(self, changed: _Changed, laid: Layout | None) -> str:
        monospace = (changed.page or changed.listed).alerts.monospace
        show = html.macro("change.html", "show")
        return str(show(changed.change, self._clock, inline=True, monospace=monospace, room=_ROOM, laid=laid))

    def _of_entry(self, changed: _Changed, place: int) -> Post:
        """An update has an id of its own, since readers do not show an entry that they know as unread again."""
        entry = changed.change.entries[place]
        title = one_line(entry.title or entry.link or entry.summary or "(no title)", 500)
        if entry.removed:
            title = f"Removed: {title}"
        elif entry.updated:
            title = f"Updated: {title}"
        author = entry.author or changed.listed.name
        head = _head(f"{changed.id} {changed.time} {place}", title, changed.time, author, entry.link)
        head += _published(entry.date) + "".join(map(_enclosure, entry.enclosures))
        if self._names_jobs:
            head += f"<source><title>{_xml(changed.listed.name)}</title></source>\n"
        content = ""
        if self._room > 0:
            content = _sanitised(entry, (changed.page or changed.listed).link)
        return _post(changed, head, content or _paragraph(entry.summary or entry.title))


def _sanitised(entry: Entry, job_link: str) -> str:
    """Its content without scripts, styles, frames or forms, and with absolute addresses."""
    if not entry.content:
        return ""
    import nh3

    def absolute(tag: str, attribute: str, value: str) -> str | None:
        if attribute not in ("href", "src", "cite", "poster"):
            return value
        try:
            address = urljoin(entry.link or job_link, value.strip())
        except ValueError:
            return None
        if is_web(address) or address.startswith("mailto:"):
            return address
        return None

    tags = nh3.ALLOWED_TAGS | _PLAYERS.keys()
    attributes = nh3.ALLOWED_ATTRIBUTES | _PLAYERS
    return nh3.clean(entry.content, tags=tags, attributes=attributes, attribute_filter=absolute)


def _published(date: str) -> str:
    try:
        moment = datetime.fromisoformat(date)
    except ValueError:  # it is kept as written, if it could not be read
        return ""
    if moment.tzinfo is None:  # a bare day
        moment = moment.replace(tzinfo=UTC)
    return f"<published>{moment.isoformat(timespec='seconds')}</published>\n"


def _enclosure(enclosure: Enclosure) -> str:
    attributes = ' rel="enclosure"'
    media_type = _MEDIA_TYPE.match(enclosure.media_type)
    if media_type:
        attributes += f' type="{media_type[0]}"'
    if enclosure.length:
        attributes += f' length="{enclosure.length}"'
    return _link(enclosure.url, attributes)


def _feed(posts: Sequence[Post], name: str, title: str, address: str, link: str = "") -> str:
    updated = max((post.time for post in posts), default=0)
    head = _head(name, title, updated, "webfresh", link) + _link(address, ' rel="self" type="application/atom+xml"')
    entries = "".join(post.xml for post in posts)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<feed xmlns="{_NAMESPACE}">\n{head}{entries}</feed>\n'


def _post(changed: _Changed, head: str, content: str) -> Post:
    tags = "".join(f'<category term="{_xml(tag)}"/>\n' for tag in changed.listed.tags)
    if changed.held:
        content = _paragraph(f"Held back: {changed.held}") + content
    return Post(changed.time, f'<entry>\n{head}{tags}<content type="html">{_xml(content)}</content>\n</entry>\n')


def _head(name: str, title: str, time: float, author: str, link: str) -> str:
    """What a feed and an entry both begin with."""
    return (
        f"<id>{uuid.uuid5(uuid.NAMESPACE_URL, f'webfresh:{name}').urn}</id>\n<title>{_xml(title)}</title>\n"
        f"<updated>{iso(time)}</updated>\n<author><name>{_xml(author)}</name></author>\n{_link(link)}"
    )


def _link(url: str, attributes: str = "") -> str:
    if not is_web(url):
        return ""
    return f'<link href="{_xml(as_iri(url))}"{attributes}/>\n'


def as_iri(url: str) -> str:
    """With what RFC 3987 does not allow percent-encoded. Brackets stay around an IPv6 address, and so does one `#`."""

    def encoded(part: str) -> str:
        return _NOT_IN_AN_IRI.sub(lambda match: quote(encode(match[0])), _LONE_PERCENT.sub("%25", part))

    ipv6 = re.match(r"\w+://\[[0-9A-Fa-f:.]+\]", url)
    start = ipv6.end() if ipv6 else 0
    address, mark, fragment = url[start:].partition("#")
    return url[:start] + encoded(address) + mark + encoded(fragment)


def _paragraph(text: str) -> str:
    return f'<p dir="auto">{escape(text)}</p>'


def _xml(text: str) -> str:
    return escape(printable(text))
