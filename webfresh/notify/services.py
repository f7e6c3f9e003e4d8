"""Apprise, and the peers' sections for the services that it speaks to."""

import base64
import html
import logging
import re
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode, urlsplit

from msgspec.structs import replace

from webfresh.errors import ChannelDown, DeliveryError
from webfresh.model.events import Event
from webfresh.model.settings import Style
from webfresh.model.values import Credential, Role, Secret, WebAddress
from webfresh.notify.channel import Message, Section
from webfresh.notify.webhooks import failure_for
from webfresh.report import chat, text

_TIMEOUT = 60
_URGENCY = ("error", "changed", "new")
_loading = threading.Lock()


class Service(Section, frozen=True, kw_only=True):
    """One Apprise URL."""

    url: str
    monospace: bool = False
    colored: bool = True
    priorities: dict[str, str] = {}

    def destination(self) -> str:
        return self.url

    def limit(self) -> int:
        plugin = _plugin(self.url)
        # Where there is no field for a title, Apprise puts it into the body.
        has_title = plugin.title_maxlen > 0 and not self._renders_markdown()
        return max(int(plugin.body_maxlen) - (0 if has_title else min(210, plugin.body_maxlen // 3)), 80)

    def body(self, events: Sequence[Event], style: Style) -> str:
        if self._renders_markdown():
            return chat.markdown(events, style, language="diff" * self.colored)
        return chat.defuse(text.render(events, style))

    def send(self, message: Message) -> None:
        import apprise

        kinds = {event.kind for event in message.events}
        priority = next(
            (self.priorities[kind] for kind in _URGENCY if kind in kinds and kind in self.priorities),
            self.priorities.get("default"),
        )
        plugin = _plugin(f"{self.url}&priority={quote(priority)}" if priority else self.url)
        body, form = message.text, "text"
        if self.monospace:
            body, form = f"<pre>{html.escape(body, quote=False)}</pre>", "html"
        elif self._renders_markdown() and "format=markdown" in self.url:
            form = "markdown"
        result = apprise.Apprise(plugin).notify(
            body,
            title=chat.defuse(message.subject),
            notify_type="failure" if "error" in kinds else "info",
            body_format=form,
            timeout=_TIMEOUT,
            log_level=logging.WARNING,
        )
        if not result:
            raise _failure(result)

    def _renders_markdown(self) -> bool:
        return self.url.startswith(("discord", "mmost", "rocket", "guilded")) or "discord.com/" in self.url


class Mapped(Section, frozen=True, kw_only=True):
    """A section whose keys spell Apprise URLs."""

    def addresses(self) -> dict[str, str]:
        raise NotImplementedError

    def parts(self) -> dict[str, Section]:
        shared = {
            name: getattr(self, name)
            for name in (*Section.__struct_fields__, "monospace", "colored", "priorities")
            if hasattr(self, name)
        }
        if not (addresses := self.addresses()):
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
        query = _query(silent=self.silent and "yes")
        return {
            str(number) * (number > 1): f"tgram://{self.bot_token}/{_part(each)}{query}"
            for number, each in enumerate(self.chat_id, 1)
        }


class Discord(Mapped, frozen=True, kw_only=True):
    webhook_url: Credential
    embed: bool = False
    colored: bool = True

    def addresses(self) -> dict[str, str]:
        if not (match := re.search(r"/webhooks/([0-9]+)/([\w-]+)/?(?:\?thread_id=([0-9]+))?", self.webhook_url)):
            raise ValueError("webhook_url should look like https://discord.com/api/webhooks/ID/TOKEN")
        query = _query(avatar="no", fields="no", format=self.embed and "markdown", thread=match[3])
        return {"": f"discord://{match[1]}/{match[2]}{query}"}


class Ntfy(Mapped, frozen=True, kw_only=True):
    topic_url: WebAddress
    authorization: Credential = ""
    priorities: dict[str, str] = {}

    def addresses(self) -> dict[str, str]:
        if unknown := set(self.priorities) - {"default", *_URGENCY}:
            raise ValueError(f"priorities takes default, new, changed and error, not {unknown.pop()!r}")
        parts = urlsplit(self.topic_url)
        scheme, _, credential = self.authorization.strip().rpartition(" ")
        login = ""
        if scheme.lower() == "basic":
            login, credential = (":".join(map(_part, base64.b64decode(credential).decode().split(":", 1))) + "@", "")
        query = _query(mode="private", image="no", token=credential, auth=credential and "token")
        return {"": f"ntfy{'s' * (parts.scheme == 'https')}://{login}{parts.netloc}{parts.path}{query}"}


class Gotify(Mapped, frozen=True, kw_only=True):
    server_url: WebAddress
    token: Credential
    title: str = ""
    priority: int = 0

    def parts(self) -> dict[str, Section]:
        return Mapped.parts(replace(self, subject=self.title or self.subject))

    def addresses(self) -> dict[str, str]:
        return {
            "": f"gotify{self.server_url.removeprefix('http').rstrip('/')}/{_part(self.token)}?priority={self.priority}"
        }


class Matrix(Mapped, frozen=True, kw_only=True):
    homeserver: WebAddress
    access_token: Credential
    room_id: Secret

    def addresses(self) -> dict[str, str]:
        query = _query(token=self.access_token, mode="off", discovery="no")
        return {"": f"matrix{self.homeserver.removeprefix('http').rstrip('/')}/{_part(self.room_id)}{query}"}


class Pushover(Mapped, frozen=True, kw_only=True):
    app: Credential
    user: Credential
    device: Secret = ""
    sound: str = "spacealarm"
    priority: Literal["lowest", "low", "normal", "high", "emergency"] = "normal"

    def addresses(self) -> dict[str, str]:
        priority = {"lowest": "low", "low": "moderate"}.get(
            self.priority, self.priority
        )  # Apprise's names for -2 and -1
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
        user, to = _part(self.from_mail.partition("@")[0]), "/".join(map(_part, self.to))
        query = _query(region=self.region, name=self.from_name, format="text", batch="yes", **{"from": self.from_mail})
        return {"": f"mailgun://{user}@{self.domain}/{_part(self.api_key)}/{to}{query}"}


class Ifttt(Mapped, frozen=True, kw_only=True):
    key: Credential
    event: Secret

    def addresses(self) -> dict[str, str]:
        return {"": f"ifttt://{_part(self.key)}@{_part(self.event)}"}


def _part(value: str) -> str:
    return quote(value.strip(), safe="")


def _query(**fields: object) -> str:
    query = urlencode({name: value for name, value in fields.items() if value}, quote_via=quote)
    return query and f"?{query}"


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
    return plugin


def _failure(result: Any) -> DeliveryError:
    """Apprise's log lines may hold the URL and its token, so only the status is taken from them."""
    said = " ".join(str(entry.message) for entry in result.logs())
    if match := re.search(r"error=([0-9]{3})", said):
        return failure_for(int(match[1]))(f"the service answered HTTP {match[1]}")
    if re.search("connection error|timed? ?out", said, re.I) or result.status.name == "TIMEOUT":
        return ChannelDown("cannot reach the service")
    return DeliveryError("the service did not take the message")
