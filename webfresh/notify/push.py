"""Services that are called directly, since Apprise would alter their rooms, paths, priorities or values."""

import contextlib
import json
import os
import re
from collections.abc import Sequence
from typing import Any, Literal
from urllib.parse import quote, urlencode, urlsplit

from msgspec.structs import replace

from webfresh.errors import ChannelDown, DeliveryError
from webfresh.model.changes import Event
from webfresh.model.settings import Style
from webfresh.model.values import Count, Credential, Secret, WebAddress
from webfresh.notify import sending, templates
from webfresh.notify.channel import Message, Section
from webfresh.notify.templates import Escape
from webfresh.report import text
from webfresh.util.text import encode

IFTTT = "https://maker.ifttt.com"
_JSON = "application/json"
_URGENCY = ("error", "changed", "new", "default")  # the first that applies to a message gives its priority
_NTFY_LEVELS = {"min": 1, "low": 2, "default": 3, "high": 4, "max": 5, "urgent": 5}
NtfyPriority = Literal["min", "low", "default", "high", "max", "urgent", "1", "2", "3", "4", "5"]


class _Push(Section, frozen=True, kw_only=True):
    def markup(self) -> Escape:
        return templates.as_chat

    def report(self, events: Sequence[Event], style: Style) -> str:
        return text.defuse(text.render(events, style))

    def is_chat(self) -> bool:
        return True

    def limit(self) -> int:
        return 30_000  # Matrix takes 65,536 bytes of JSON, in which a character may double


class Ntfy(_Push, frozen=True, kw_only=True):
    topic_url: WebAddress
    authorization: Credential = ""
    priorities: dict[str, NtfyPriority] = {}

    def parts(self) -> dict[str, Section]:
        unknown = self.priorities.keys() - _URGENCY
        if unknown:
            raise ValueError(f"priorities takes default, new, changed and error, not {unknown.pop()!r}")
        if not urlsplit(self.topic_url).path.strip("/"):
            raise ValueError("topic_url should end in the topic, as in https://ntfy.sh/TOPIC")
        return {"": self}

    def limit(self) -> int:
        return 3800  # a message may have 4,096 bytes, and twice that as JSON with its title

    def send(self, message: Message) -> None:
        kinds = {"default", *(event.kind for event in message.events)}
        fields: dict[str, Any] = {"title": message.subject, "message": message.text}
        for kind in _URGENCY:
            if kind in kinds and kind in self.priorities:
                level = self.priorities[kind]
                fields["priority"] = _NTFY_LEVELS.get(level) or int(level)
                break
        if len(message.events) == 1 and message.events[0].diff_url:
            fields["click"] = message.events[0].diff_url
        headers = {}
        login = self.authorization.split()
        if len(login) == 1:
            login.insert(0, "Bearer")
        if login:
            headers["Authorization"] = " ".join(login)
        url = urlsplit(self.topic_url)
        root, _, topic = url.path.rstrip("/").rpartition("/")
        for picture in message.pictures[:1]:
            query = urlencode(fields | {"filename": picture.name}, errors="replace")
            address = url._replace(path=f"{root}/{topic}", query=f"{url.query}&{query}".lstrip("&")).geturl()
            with contextlib.suppress(DeliveryError):  # a server takes no attachments unless it is set up to
                sending.call("PUT", address, picture.data, headers | {"Content-Type": picture.media_type})
                return
        sending.call("POST", url._replace(path=f"{root}/").geturl(), _json(fields | {"topic": topic}), headers)


class Gotify(_Push, frozen=True, kw_only=True):
    server_url: WebAddress
    token: Credential
    title: str = ""
    priority: Count | None = None  # else the application's own

    def parts(self) -> dict[str, Section]:
        return {"": replace(self, subject=self.title or self.subject)}

    def send(self, message: Message) -> None:
        fields: dict[str, Any] = {"title": message.subject, "message": message.text}
        if self.priority is not None:
            fields["priority"] = self.priority
        url = f"{self.server_url.rstrip('/')}/message"
        sending.call("POST", url, _json(fields), {"X-Gotify-Key": self.token.strip()})


class Matrix(_Push, frozen=True, kw_only=True):
    homeserver: WebAddress
    access_token: Credential
    room_id: Secret

    def parts(self) -> dict[str, Section]:
        if not re.fullmatch(r"[!#]\S+", self.room_id.strip()):
            raise ValueError('room_id should be an id such as "!abc:example.org", or an alias: "#news:example.org"')
        return {"": self}

    def send(self, message: Message) -> None:
        name = self.room_id.strip()
        if name.startswith("#") and ":" not in name:
            name += ":" + self._ask("GET", "client/v3/account/whoami", "user_id").partition(":")[2]
        content = {"msgtype": "m.text", "body": f"{text.defuse(message.subject)}\n{message.text}"}
        room = name
        if name.startswith("#"):
            room = self._ask("GET", f"client/v3/directory/room/{_part(name)}", "room_id")
        try:
            self._post(room, content)
        except sending.Forbidden:  # invited, but not yet a member
            self._ask("POST", f"client/v3/join/{_part(name)}", "room_id", b"{}")
            self._post(room, content)
        for picture in message.pictures:
            with contextlib.suppress(DeliveryError):  # the alert has arrived, and must not be sent again
                uri = self._ask("POST", "media/v3/upload", "content_uri", picture.data, picture.media_type)
                info = {"mimetype": picture.media_type, "size": len(picture.data)}
                self._post(room, {"msgtype": "m.image", "body": picture.name, "url": uri, "info": info})

    def _post(self, room: str, content: dict[str, Any]) -> None:
        path = f"client/v3/rooms/{_part(room)}/send/m.room.message/{os.urandom(16).hex()}"
        self._call("PUT", path, _json(content | {"m.mentions": {}}), _JSON)

    def _ask(self, method: str, path: str, field: str, body: bytes | None = None, media_type: str = _JSON) -> str:
        """One field of the response."""
        try:
            return str(json.loads(self._call(method, path, body, media_type))[field])
        except (ValueError, LookupError, TypeError):
            raise ChannelDown("the response is not a Matrix homeserver's") from None

    def _call(self, method: str, path: str, body: bytes | None, media_type: str) -> bytes:
        headers = {"Authorization": f"Bearer {self.access_token.strip()}", "Content-Type": media_type}
        url = f"{self.homeserver.rstrip('/')}/_matrix/{path}"
        return sending.call(method, url, body, headers, reads=method != "PUT")


class Ifttt(_Push, frozen=True, kw_only=True):
    key: Credential
    event: Secret

    def parts(self) -> dict[str, Section]:
        return {"": replace(self, separate=self.separate is not False)}

    def send(self, message: Message) -> None:
        values = {"value1": message.subject, "value2": message.text}
        if self.separate and not self.template:
            (event,) = message.events
            values = {"value1": event.kind, "value2": event.name, "value3": event.diff_url or event.location}
        sending.call("POST", f"{IFTTT}/trigger/{_part(self.event)}/with/key/{_part(self.key)}", _json(values), {})


def _json(fields: dict[str, Any]) -> bytes:
    return encode(json.dumps(fields, ensure_ascii=False))


def _part(value: str) -> str:
    return quote(value.strip(), safe="")
