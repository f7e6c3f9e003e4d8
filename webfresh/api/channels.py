"""Adds a channel to the config file, tries one, and removes one."""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any

from webfresh.api.editor import Editor
from webfresh.config import allowlist, editing
from webfresh.config.nodes import Source
from webfresh.config.spans import Uneditable
from webfresh.errors import ConfigError, DeliveryError
from webfresh.model.changes import Change, Hunk
from webfresh.model.events import Event
from webfresh.model.settings import Style
from webfresh.notify.channel import Channel, Section
from webfresh.util.urls import host_of, is_web


def sample_alert() -> Event:
    change = Change([Hunk(0, 0, [" Steel kettle, 1.7 l", "-Price: 39.50 EUR", "+Price: 34.90 EUR"])])
    link = "https://example.org/kettle"
    message = "This is a test of webfresh."
    now = time.time()
    return Event("changed", "Sample", link, now, link, message=message, change=change, since=now - 3600)


def send_test(channel: Channel, style: Style) -> None:
    """Raises `DeliveryError`, with no secret in it."""
    from webfresh.notify.delivery import describe
    from webfresh.notify.messages import Composer

    try:
        channel.section.send(Composer(channel.section, style).compose([sample_alert()]))
    except Exception as error:
        raise DeliveryError(describe(channel, error)) from None


def add(editor: Editor, url: str) -> Channel:
    """By an Apprise URL or a webhook's. The channels that are there stay as they are."""
    url = url.strip()
    allowlist.check_channel(url)
    assert editor.config
    with editor.lock:
        old = Source.open_or_new(editor.config)
        before = {channel.key for channel in editor.read(config=old).channels}
        try:
            new = _with_channel(old, url)
        except Uneditable as error:
            raise ConfigError(f"add this channel by hand, in {old.name}: {error}") from None
        after = editor.read(config=new).channels
        added = [channel for channel in after if channel.key not in before]
        if len(added) != 1 or len(after) != len(before) + 1:
            raise ConfigError(f"this channel is there already, or its section of {old.name} is switched off")
        section = added[0].section
        if section.template or section.subject != Section().subject:  # either may hold a secret
            raise allowlist.Forbidden(f"apprise has a subject or a template, so add to it by hand, in {old.name}")
        section.limit()  # this has Apprise read the URL
        editing.save(old, new.data, private=True)
    return added[0]


def remove(editor: Editor, channel: Channel) -> None:
    """Its section; or for one of several Apprise URLs, its line."""
    assert editor.config
    with editor.lock:
        old = Source.open_or_new(editor.config)
        others = {each.destination for each in editor.read(config=old).channels} - {channel.destination}
        for path, value in _removals(old, *channel.name.split("/", 1)):
            with contextlib.suppress(Uneditable, ConfigError):
                new = editing.with_setting(old, ["report", *path], value)
                if {each.destination for each in editor.read(config=new).channels} == others:
                    return editing.save(old, new.data)
    raise ConfigError(f"remove this channel by hand, in {old.name}")


def _removals(config: Source, family: str, part: str = "") -> Iterator[tuple[list[str], Any]]:
    """The settings that might take a channel out, each with its path."""
    yield [family], None
    for path in ([family], [family, "urls"]):
        urls = editing.written_setting(config, ["report", *path])
        if isinstance(urls, list):
            yield from ((path, urls[:at] + urls[at + 1 :]) for at in range(len(urls)))
        elif isinstance(urls, dict):
            yield [*path, part], None


def _with_channel(config: Source, url: str) -> Source:
    if is_web(url):
        name = "webhook"
        if re.fullmatch(r"(\w+\.)?discord(app)?\.com", host_of(url)):
            name = "discord"
        if editing.written_setting(config, ["report", name]) is not None:
            raise Uneditable(f"it has a {name} section already; a further one can be given as an Apprise URL")
        return editing.with_setting(config, ["report", name], {"webhook_url": url})
    path = ["report", "apprise"]
    if editing.written_setting(config, [*path, "urls"]) is not None:
        path.append("urls")
    urls = editing.written_setting(config, path)
    if isinstance(urls, dict):
        scheme = url.partition(":")[0]
        names = (scheme, *(f"{scheme}_{number}" for number in range(2, len(urls) + 2)))
        name = next(name for name in names if editing.written_setting(config, [*path, name]) is None)
        return editing.with_setting(config, [*path, name], url)
    if isinstance(urls, str):
        return editing.with_setting(config, path, [urls, url])
    return editing.with_setting(config, path, [url], extend=True)
