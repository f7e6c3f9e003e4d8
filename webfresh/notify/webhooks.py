"""Channels that POST JSON to a URL."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from webfresh.errors import ChannelDown, CheckError, DeliveryError, MessageRefused
from webfresh.model.events import Event
from webfresh.model.settings import Style
from webfresh.model.values import WebAddress
from webfresh.notify.channel import Message, Section
from webfresh.pipeline.diff.unified import as_text
from webfresh.report import chat, text
from webfresh.report.times import iso


class Webhook(Section, frozen=True, kw_only=True):
    webhook_url: WebAddress
    format: Literal["text", "json"] = "text"
    markdown: bool = False
    rich_text: bool = False

    def is_data(self) -> bool:
        return self.format == "json"

    def limit(self) -> int:
        return self.max_message_length or (super().limit() if self.is_data() else 40_000)

    def body(self, events: Sequence[Event], style: Style) -> str:
        if self.is_data():
            return json.dumps({"events": [_structured(event) for event in events]})
        if self.rich_text:
            return text.render(events, style)  # it is sent in a block in which nothing is markup
        return self.chat(events, style)

    def chat(self, events: Sequence[Event], style: Style) -> str:
        return chat.markdown(events, style) if self.markdown else chat.defuse(text.render(events, style))

    def send(self, message: Message) -> None:
        from webfresh.fetch.http.client import request

        payload: dict[str, Any] = {"text": message.text}
        if self.rich_text:
            block = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": message.text}]}
            payload = {"text": chat.defuse(message.subject), "blocks": [{"type": "rich_text", "elements": [block]}]}
        try:
            request("POST", self.webhook_url, message.text if self.is_data() else json.dumps(payload))
        except CheckError as error:
            raise failure_for(error.http_status)(str(error)) from None


class Slack(Webhook, frozen=True, kw_only=True):
    def chat(self, events: Sequence[Event], style: Style) -> str:
        return chat.slack(events, style)


class Mattermost(Webhook, frozen=True, kw_only=True):
    markdown: bool = True

    def limit(self) -> int:
        return self.max_message_length or 16_000


def failure_for(status: int | None) -> type[DeliveryError]:
    return (
        MessageRefused
        if status in (400, 413, 414, 415, 422)
        else DeliveryError
        if status in (403, 406, 500)
        else ChannelDown
    )


def _structured(event: Event) -> dict[str, Any]:
    change = event.change
    return {
        "status": event.kind,
        "name": event.name,
        "location": event.location,
        "time": iso(event.time),
        "tags": event.tags,
        "note": event.note or None,
        "message": event.message or None,
        "diff": as_text(change) if change else None,
        "entries": msgspec.to_builtins(change.entries) if change and change.entries else None,
    }
