"""Apprise, and the peers' sections for the services that it speaks to."""

import contextlib
import html
import logging
import re
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, quote, urlencode

from msgspec.structs import replace

from webfresh.errors import ChannelDown, CheckError, DeliveryError, MessageRefused
from webfresh.model.changes import Event
from webfresh.model.settings import Style
from webfresh.model.values import Credential, Role, Secret
from webfresh.notify import sending, templates
from webfresh.notify.channel import Attachment, Message, Section
from webfresh.notify.mail import mailboxes
from webfresh.notify.templates import Escape
from webfresh.report import text

_TIMEOUT = 60
_PICTURES_APART = ("Telegram", "Discord", "Guilded", "Slack", "Matrix", "Pushbullet")  # in requests of their own
_FOR_MAIL_OR_PROGRAMS = re.compile(r"(?i)\w*(?:mail|smtp)|(?:json|xml|form|ses|sendgrid|sparkpost|resend|brevo)s?:")
_ROOM_FOR_TITLE = 210
_PUSHOVER_PRIORITIES = {"lowest": "low", "low": "moderate"}  # Apprise's names for -2 and -1
_loading = threading.Lock()


class Service(Section, frozen=True, kw_only=True):
    """One Apprise URL."""

    url: str
    monospace: bool = False
    colored: bool = True

    def destination(self) -> str:
        return self.url

    def limit(self) -> int:
        plugin = _plugin(self.url)
        # Where there is no field for a title, Apprise puts it into the body.
        limit = int(plugin.body_maxlen)
        if plugin.title_maxlen <= 0 or self._renders_markdown():
            limit -= min(_ROOM_FOR_TITLE, limit // 3)
        return max(limit, 80)

    def is_chat(self) -> bool:
        return not _FOR_MAIL_OR_PROGRAMS.match(self.url)

    def markup(self) -> Escape:
        if self._renders_markdown():
            return templates.as_markdown
        return templates.as_chat

    def report(self, events: Sequence[Event], style: Style) -> str:
        if self._renders_markdown():
            return text.markdown(events, style, language="diff" if self.colored else "")
        return text.defuse(text.render(events, style))

    def send(self, message: Message) -> None:
        if self._name == "Telegram":  # Apprise paces the others, or reads their rate limit
            sending.pace(self.url, 1)
        pictures = message.pictures
        if not pictures or not _plugin(self.url).attachment_support:
            self._send_text(message, [])
        elif self._name in _PICTURES_APART:
            self._send_text(message, [])
            with contextlib.suppress(DeliveryError):  # the alert has arrived, and must not be sent again
                for picture in pictures:
                    _notify(self.url, [picture], body="")
        else:
            if self._name == "Pushover":  # each picture would be a notification, and an emergency of its own
                pictures = pictures[:1]
            try:
                self._send_text(message, pictures)
            except MessageRefused:  # the text alone is worth more than none
                self._send_text(message, [])

    def _send_text(self, message: Message, pictures: list[Attachment]) -> None:
        body = message.text
        form = "text"
        if self.monospace:
            body = f"<pre>{html.escape(body, quote=False)}</pre>"
            form = "html"
        elif self._renders_markdown() and "format=markdown" in self.url:
            form = "markdown"
        level = "info"
        if any(event.kind == "error" for event in message.events):
            level = "failure"
        _notify(self.url, pictures, body=body, body_format=form, title=text.defuse(message.subject), notify_type=level)

    @property
    def _name(self) -> str:
        """The service's, whichever of its schemes or addresses the URL has."""
        return str(_plugin(self.url).service_name)

    def _renders_markdown(self) -> bool:
        return self.url.startswith(("discord", "mmost", "rocket", "guilded")) or "discord.com/" in self.url


class Mapped(Section, frozen=True, kw_only=True):
    """A section whose keys spell Apprise URLs."""

    def addresses(self) -> dict[str, str]:
        raise NotImplementedError

    def parts(self) -> dict[str, Section]:
        shared = {
            name: getattr(self, name)
            for name in (*Section.__struct_fields__, "monospace", "colored")
            if hasattr(self, name)
        }
        addresses = self.addresses()
        if not addresses:
            raise ValueError("there is nowhere to send to")
        if len(set(addresses.values())) < len(addresses):
            raise ValueError("the same destination is given twice")
        return {name: Service(url=url, **shared) for name, url in addresses.items()}


class Apprise(Mapped, frozen=True, kw_only=True):
    urls: Annotated[dict[str, str], Role("named_credentials")]

    def addresses(self) -> dict[str, str]:
        return self.urls


class Telegram(Mapped, frozen=True, kw_only=True):
    bot_token: Credential
    chat_id: tuple[Secret, ...]
    silent: bool = False
    monospace: bool = False

    def addresses(self) -> dict[str, str]:
        query = "?silent=yes" if self.silent else ""
        urls = [f"tgram://{self.bot_token}/{_part(chat)}{query}" for chat in self.chat_id]
        names = ["", *map(str, range(2, len(urls) + 1))]
        return dict(zip(names, urls, strict=False))


class Discord(Mapped, frozen=True, kw_only=True):
    webhook_url: Credential
    embed: bool = False
    colored: bool = True

    def addresses(self) -> dict[str, str]:
        match = re.search(r"/webhooks/([0-9]+)/([\w-]+)", self.webhook_url)
        if not match:
            raise ValueError("webhook_url should look like https://discord.com/api/webhooks/ID/TOKEN")
        thread = parse_qs(self.webhook_url.strip().partition("?")[2]).get("thread_id", [""])[0]
        query = _query(avatar="no", fields="no", format="markdown" if self.embed else "", thread=thread)
        return {"": f"discord://{match[1]}/{match[2]}{query}"}


class Pushover(Mapped, frozen=True, kw_only=True):
    app: Credential
    user: Credential
    device: Secret = ""
    sound: str = "spacealarm"
    priority: Literal["lowest", "low", "normal", "high", "emergency"] = "normal"

    def addresses(self) -> dict[str, str]:
        priority = _PUSHOVER_PRIORITIES.get(self.priority, self.priority)
        query = _query(sound=self.sound, priority=priority)
        return {"": f"pover://{_part(self.user)}@{_part(self.app)}/{_part(self.device)}{query}"}


class Pushbullet(Mapped, frozen=True, kw_only=True):
    api_key: Credential

    def addresses(self) -> dict[str, str]:
        return {"": f"pbul://{_part(self.api_key)}"}


class Prowl(Mapped, frozen=True, kw_only=True):
    api_key: Credential
    priority: int = 0
    application: str = ""

    def parts(self) -> dict[str, Section]:
        return Mapped.parts(replace(self, subject=f"{self.application} {self.subject}".strip()))

    def addresses(self) -> dict[str, str]:
        return {"": f"prowl://{_part(self.api_key)}?priority={self.priority}"}


class Mailgun(Mapped, frozen=True, kw_only=True):
    api_key: Credential
    domain: Secret
    from_mail: Secret
    to: tuple[Secret, ...]
    from_name: str = ""
    region: Literal["us", "eu"] = "us"

    def addresses(self) -> dict[str, str]:
        user = _part(self.from_mail.partition("@")[0])
        to = "/".join(_part(mailbox.address) for mailbox in mailboxes("to", *self.to))
        query = _query(region=self.region, name=self.from_name, format="text", batch="yes", **{"from": self.from_mail})
        return {"": f"mailgun://{user}@{self.domain}/{_part(self.api_key)}/{to}{query}"}


def _part(value: str) -> str:
    return quote(value.strip(), safe="")


def _query(**fields: object) -> str:
    return "?" + urlencode({name: value for name, value in fields.items() if value}, quote_via=quote)


@lru_cache(maxsize=64)
def _plugin(url: str) -> Any:
    with _loading:
        import apprise

        # Without the mask, a message has the reader's device fetch a logo from a third party.
        # A POST that follows a redirect becomes a GET, and the message would be lost with a 200.
        asset = apprise.AppriseAsset(
            app_id="webfresh", app_desc="webfresh", image_url_mask="", image_url_logo="", http_redirects=False
        )
        plugin = apprise.Apprise.instantiate(url, asset=asset)
    if plugin is None:
        raise ChannelDown("Apprise does not accept this URL, or these keys")
    if plugin.service_name == "Telegram":
        _silence_pictures(plugin)
    return plugin


def _silence_pictures(telegram: Any) -> None:
    """The text before them has rung already, or was meant not to. Apprise has no option for this."""
    send_media = telegram.send_media

    def silently(*arguments: Any, payload: dict[str, Any] | None = None, **options: Any) -> Any:
        return send_media(*arguments, payload=(payload or {}) | {"disable_notification": "true"}, **options)

    telegram.send_media = silently


def _notify(url: str, pictures: list[Attachment], **fields: Any) -> None:
    import apprise
    from apprise.attachment.memory import AttachMemory

    def attempt() -> None:
        attachments = [AttachMemory(each.data, each.name, each.media_type) for each in pictures]
        options: dict[str, Any] = {"attach": attachments or None, "timeout": _TIMEOUT, "log_level": logging.WARNING}
        result = apprise.Apprise(_plugin(url)).notify(**options | fields)
        if not result:
            raise _failure(result)

    sending.patiently(attempt)


def _failure(result: Any) -> CheckError | DeliveryError:
    """Apprise's log lines may hold the URL and its token, so only figures are taken from them."""
    said = " ".join(str(entry.message) for entry in result.logs())
    match = re.search(r"error=([0-9]{3})", said)
    if match:
        error = CheckError(f"the service answered HTTP {match[1]}", "http", http_status=int(match[1]))
        wait = re.search(r"retry after ([0-9]+)", said)  # Telegram's description repeats its parameters.retry_after
        if wait:
            error.retry_after = int(wait[1])
        return error
    if re.search("connection error|timed? ?out", said, re.I) or result.status.name == "TIMEOUT":
        return ChannelDown("cannot reach the service")
    return DeliveryError("the service did not take the message")
