"""Changes as Atom feeds (RFC 4287)."""

import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from html import escape
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from webfresh.compare.diff.summary import summary_of
from webfresh.model.changes import Change
from webfresh.model.entries import Entry
from webfresh.model.job import Job
from webfresh.report import html
from webfresh.report.history import History
from webfresh.report.layout import Layout
from webfresh.report.times import Clock, iso
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.text import one_line, printable
from webfresh.util.urls import is_web

_NAMESPACE = "http://www.w3.org/2005/Atom"
_ENTRIES = 100
_ROOM = 20_000  # about the bytes of one diff
_MOST_ENTRIES = 1000  # the entries of one change stay together, up to this many


class Post(Struct, frozen=True, array_like=True):
    """An entry of our own feed, as XML."""

    time: float
    xml: str


class Changed(NamedTuple):
    listed: Job
    page: Job | None  # the one that changed, under `each`
    id: str
    time: float
    change: Change
    held: str
    laid: Layout | None = None


def changes_feed(archive: Archive, name: str, clock: Clock) -> str:
    """An entry for each change to any job. `name` sets this feed apart from others of the same history."""
    posts = [_whole(each, clock) for each in islice(_changes(archive, None), _ENTRIES)]
    return _feed(posts, f"{archive.databases[0].token} {name}", "webfresh changes")


def job_feed(archive: Archive, record: Record, clock: Clock, past: History) -> str:
    job = record.job
    changes = (
        Changed(job, step.page, step.id, step.time, step.change, step.held, step.laid)
        for step in past.steps
        if step.change and _has_content(step.change)
    )
    posts = [post for _, post in _posts(changes, clock, is_named=False)]
    return _feed(posts, f"job {archive.id_of(record)}", job.name, job.link)


def feed_of_tag(tag: str, posts: Iterable[Post], owner: str) -> str:
    latest = sorted(posts, key=lambda post: -post.time)
    oldest = latest[:_ENTRIES][-1].time if latest else 0
    return _feed([post for post in latest if post.time >= oldest], f"tag {owner} {tag.casefold()}", f"webfresh: {tag}")


def posts_of(archive: Archive, indexes: Collection[int], clock: Clock) -> list[tuple[Job, Post]]:
    return _posts(_changes(archive, indexes), clock, is_named=True)


def _feed(posts: Sequence[Post], name: str, title: str, link: str = "") -> str:
    head = _head(name, title, posts[0].time if posts else 0, "webfresh", link)
    entries = "".join(post.xml for post in posts)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<feed xmlns="{_NAMESPACE}">\n{head}{entries}</feed>\n'


def _changes(archive: Archive, indexes: Collection[int] | None) -> Iterator[Changed]:
    for record, entry in timeline.changes(archive, only=indexes):
        version = record.version(entry.version, with_text=False)
        if version and version.change and _has_content(version.change):
            listed, page = (record.parent.job, record.job) if record.parent else (record.job, None)
            yield Changed(listed, page, entry.id, entry.time, version.change, entry.held or "")


def _has_content(change: Change) -> bool:
    return bool(change.hunks or change.picture)


def _posts(changes: Iterable[Changed], clock: Clock, *, is_named: bool) -> list[tuple[Job, Post]]:
    """With a post for each entry of a feed or a list. `is_named` puts the job's name in the others' titles."""
    posts: list[tuple[Job, Post]] = []
    for each in changes:
        if entries := each.change.entries[:_MOST_ENTRIES]:
            posts += [(each.listed, _single(each, entry, place)) for place, entry in enumerate(entries)]
        else:
            posts.append((each.listed, _whole(each, clock, is_named=is_named)))
        if len(posts) >= _ENTRIES:
            break
    return posts


def _whole(changed: Changed, clock: Clock, *, is_named: bool = True) -> Post:
    job, change = changed.page or changed.listed, changed.change
    title = f"{job.name}: " * (is_named or bool(changed.page)) + summary_of(change)
    show = partial(html.macro("change.html", "show"), change, clock, inline=True, monospace=job.alerts.monospace)
    if len(content := str(show(room=_ROOM, laid=changed.laid))) > _ROOM and changed.laid:  # it was laid out for a page
        content = str(show(room=_ROOM))
    return _post(changed, "", title, job.link, content)


def _single(changed: Changed, entry: Entry, place: int) -> Post:
    """An update has an id of its own, since readers do not show an entry that they know as unread again."""
    title = "Removed: " if entry.removed else "Updated: " if entry.updated else ""
    title += one_line(entry.title or entry.link or entry.summary or "(no title)", 500)
    return _post(changed, f" {place}", title, entry.link, f'<p dir="auto">{escape(entry.summary or entry.title)}</p>')


def _post(changed: Changed, suffix: str, title: str, link: str, content: str) -> Post:
    job = changed.listed
    head = _head(f"{changed.id} {changed.time}{suffix}", title, changed.time, job.name, link)
    tags = "".join(f'<category term="{_xml(tag)}"/>\n' for tag in job.tags)
    held = f"<p>Held back: {escape(changed.held)}</p>" if changed.held else ""
    return Post(changed.time, f'<entry>\n{head}{tags}<content type="html">{_xml(held + content)}</content>\n</entry>\n')


def _head(name: str, title: str, time: float, author: str, link: str) -> str:
    """What a feed and an entry both begin with."""
    return (
        f"<id>{uuid.uuid5(uuid.NAMESPACE_URL, f'webfresh:{name}').urn}</id>\n<title>{_xml(title)}</title>\n"
        f"<updated>{iso(time)}</updated>\n<author><name>{_xml(author)}</name></author>\n"
    ) + (f'<link href="{_xml(link)}"/>\n' if is_web(link) else "")


def _xml(text: str) -> str:
    return escape(printable(text))
