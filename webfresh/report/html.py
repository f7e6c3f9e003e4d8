"""Renders the HTML templates."""

from base64 import b64encode
from binascii import b2a_qp
from collections.abc import MutableMapping, Sequence
from functools import cache
from typing import Any

import jinja2

from webfresh.compare.diff.amounts import amount
from webfresh.compare.diff.summary import LONGEST, summary_of
from webfresh.model.events import Event
from webfresh.model.images import Encoded
from webfresh.model.settings import Style
from webfresh.report import layout, markup
from webfresh.report.text import FOOTER, GIST_LABEL, headline, remarks
from webfresh.report.times import Clock, iso
from webfresh.util.text import digest, encode, one_line, plural, printable
from webfresh.util.urls import is_web

MAIL_SIZE = 98_000  # bytes, as sent; Gmail clips a message at 102 kB
_MOST_ROOM, _LEAST_ROOM = 48_000, 750  # for one change in a mail
_PICTURES_SIZE = 5_000_000


def render(template: str, **values: Any) -> str:
    return printable(environment().get_template(template).render(values))


@cache
def macro(template: str, name: str) -> Any:
    return getattr(environment().get_template(template).module, name)


def mail(events: Sequence[Event], style: Style, title: str) -> tuple[str, dict[str, Encoded]]:
    """The HTML, and by Content-ID the images that it shows.

    To fit, long diffs are shortened first, then the last alerts lose their details, then the list's lines are
    shortened, and only then is the list cut.
    """
    images = _images(events)
    room = max(min(_MOST_ROOM, 8 * MAIL_SIZE // (len(events) or 1)), _LEAST_ROOM)
    detailed = listed = len(events)
    width, last = LONGEST, None
    while True:
        page = render(
            "mail.html", events=events, listed=listed, detailed=detailed, room=room, images=images, style=style,
            title=title, width=width, clock=Clock(style.tz), footer=FOOTER,
        )  # fmt: skip
        size = len(b2a_qp(encode(page.replace("\n", "\r\n"))))
        if size <= MAIL_SIZE or not listed:
            return page, {name: image for name, image in images.items() if f'"cid:{name}"' in page}
        if room > _LEAST_ROOM:
            room = max(min(room * 2 // 3, room * MAIL_SIZE // size), _LEAST_ROOM)
        elif detailed:
            # What the last cut saved shows what an alert's details take.
            each = (last[1] - size) / (last[0] - detailed) if last else size / detailed
            last, detailed = (detailed, size), max(detailed - 1 - int((size - MAIL_SIZE) / max(each, 1)), 0)
        elif width:
            width = width // 2 if width > 25 else 0
        else:
            listed = listed * MAIL_SIZE // size


def _images(events: Sequence[Event]) -> dict[str, Encoded]:
    """The pictures of the first changes, as many as mail servers commonly take."""
    found: dict[str, Encoded] = {}
    size = 0
    for picture in (event.change.picture for event in events if event.change and event.change.picture):
        size += len(picture.before.data) + len(picture.marked.data)
        if size <= _PICTURES_SIZE:
            found |= {_content_id(image): image for image in (picture.before, picture.marked)}
    return found


def _content_id(image: Encoded) -> str:
    return f"{digest(image.data)[:16]}@webfresh.invalid"


def _data_url(image: Encoded) -> str:
    return f"data:{image.media_type};base64,{b64encode(image.data).decode()}"


class _Environment(jinja2.Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """A copy, as of when the template is loaded. Jinja's own ChainMap is walked several times for each page."""
        return {**self.globals, **(d or {})}


@cache
def environment() -> jinja2.Environment:
    made = _Environment(
        loader=jinja2.PackageLoader("webfresh.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.tests["web"] = is_web
    made.filters.update(content_id=_content_id, data_url=_data_url, one_line=one_line)
    made.globals.update(
        layout=layout, remarks=remarks, headline=headline, summary_of=summary_of, amount=amount, plural=plural,
        iso=iso, look=markup.look, diff=markup.diff, gist_label=GIST_LABEL,
    )  # fmt: skip
    return made


def source(name: str) -> str:
    loader = environment().loader
    assert loader
    return loader.get_source(environment(), name)[0]


@cache
def stylesheet() -> str:
    return render("site.css") + "\n" + render("change.css")
