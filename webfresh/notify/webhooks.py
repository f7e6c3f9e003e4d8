"""Channels that send a request to a URL."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from webfresh.errors import ChannelDown
from webfresh.model.changes import Event
from webfresh.model.settings import Style
from webfresh.model.values import Role, WebAddress
from webfresh.notify import sending, templates
from webfresh.notify.channel import Message, Section
from webfresh.notify.messages import subject
from webfresh.notify.templates import SAMPLE, Escape, Template, Trusted, event_fields, template_fields
from webfresh.report import text
from webfresh.util.text import encode, one_line
from webfresh.util.urls import host_of

_SLACK_SPLITS_AT = 4000  # characters, wherever they fall: in a code block too
_SLACK_BLOCKS = 10_000  # no limit is documented, but blocks are refused from about 12,000 characters
_MOST_BUTTONS = 6
_TEAMS_CARD = 8000  # the text is sent twice, and Teams takes 28 kB in all
_WORKFLOW_HOST = re.compile(r".+\.(?:logic\.azure|(?:power|apps)platform)(?:\.[a-z-]+)+")


def request_fields(events: Sequence[Event], title: str, report: str) -> dict[str, Any]:
    """What a webhook's `body` and `headers` can use."""
    each = [template_fields(event) for event in events]
    return each[0] | {"events": each, "subject": title, "text": Trusted(report)}


class Webhook(Section, frozen=True, kw_only=True):
    webhook_url: WebAddress
    format: Literal["text", "json"] = "text"
    markdown: bool = False
    rich_text: bool = False
    method: Literal["post", "put", "patch"] = "post"
    headers: Annotated[dict[str, Template], Role("header_templates")] = {}
    body_: Annotated[Template | None, Role("body_template")] = None

    def parts(self) -> dict[str, Section]:
        if self.separate is False and self._is_for_one_event():
            raise ValueError("separate is false, but body or headers use the fields of one alert; loop over `events`")
        if self.body_ and self.rich_text:
            raise ValueError("give either body or rich_text")
        uses_text = any("text" in each.names for each in (self.body_, *self.headers.values()) if each)
        if self.template and self.is_data() and not uses_text:
            raise ValueError("template would not be used: with body or format: json, it only makes the field `text`")
        if self.body_:
            self._try_body()
        return {"": self}

    def is_data(self) -> bool:
        return self.format == "json" or self.body_ is not None

    def is_chat(self) -> bool:
        return not self.is_data()

    def is_separate(self, style: Style) -> bool:
        return self._is_for_one_event() or super().is_separate(style)

    def limit(self) -> int:
        if self.is_data():
            return self.max_message_length or super().limit()
        if self._is_workflow():
            return _TEAMS_CARD
        if self._is_slack() and self.rich_text:
            return _SLACK_BLOCKS
        if self._is_slack():
            return _SLACK_SPLITS_AT
        return self.max_message_length or 40_000

    def markup(self) -> Escape:
        if self.rich_text or self.format == "json":
            return templates.as_plain
        if self._is_slack():
            return templates.as_slack
        if self.markdown:
            return templates.as_markdown
        return templates.as_chat

    def report(self, events: Sequence[Event], style: Style) -> str:
        if self.rich_text or self.format == "json":
            return text.render(events, style)  # nothing in it is taken for markup
        return self.chat(events, style)

    def chat(self, events: Sequence[Event], style: Style) -> str:
        if self.markdown:
            return text.markdown(events, style)
        return text.defuse(text.render(events, style))

    def body(self, events: Sequence[Event], style: Style) -> str:
        if self.body_:
            markup = self.markup()
            if self.format == "json":
                markup = templates.as_data
            escape = templates.escape_for_body(self._content_type(), markup)
            return self.body_.render(self._fields(self.body_, events, style), escape)
        if self.format == "json":
            return json.dumps({"events": [event_fields(event) for event in events]})
        return super().body(events, style)

    def send(self, message: Message) -> None:
        headers = {
            name: value.render(self._fields(value, message.events, message.style), templates.as_header).strip()
            for name, value in self.headers.items()
        }
        if self._is_slack():
            sending.pace(self.webhook_url, 1)
        sending.call(self.method.upper(), self.webhook_url, encode(self._payload(message)), headers)

    def _payload(self, message: Message) -> str:
        if self.is_data():
            return message.text
        if self._is_workflow():
            return json.dumps(_adaptive_card(message), ensure_ascii=False)
        if not self.rich_text:
            return json.dumps({"text": message.text})
        block = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": message.text}]}
        elements = [block]
        for event in _linked(message):
            link = {"type": "link", "url": event.diff_url, "text": one_line(event.name, 60)}
            elements.append({"type": "rich_text_section", "elements": [link]})
        blocks = [{"type": "rich_text", "elements": elements}]
        return json.dumps({"text": text.defuse(message.subject), "blocks": blocks})

    def _try_body(self) -> None:
        try:
            sample = self.body([SAMPLE, SAMPLE], Style())
            if templates.is_json(self._content_type()):
                json.loads(sample)
        except ChannelDown as error:
            raise ValueError(str(error)) from None
        except json.JSONDecodeError as error:
            raise ValueError(
                f"body does not make valid JSON ({error}); for another format, set Content-Type in headers"
            ) from None

    def _fields(self, template: Template, events: Sequence[Event], style: Style) -> dict[str, Any]:
        report = ""
        if "text" in template.names:
            report = super().body(events, style)
        return request_fields(events, subject(self.subject, events), report)

    def _content_type(self) -> str:
        given = self.headers.get("Content-Type")
        if not given:
            return "application/json"
        if given.names:
            raise ValueError("Content-Type says how values are escaped, so it cannot hold one")
        return given.render({}, templates.as_header)

    def _is_for_one_event(self) -> bool:
        return any(each.names - {"events", "subject", "text"} for each in (self.body_, *self.headers.values()) if each)

    def _is_workflow(self) -> bool:
        """Of Microsoft Teams. It answers 202 to any body, and posts only an Adaptive Card."""
        return isinstance(self, Teams) or bool(_WORKFLOW_HOST.fullmatch(host_of(self.webhook_url)))

    def _is_slack(self) -> bool:
        return isinstance(self, Slack) or host_of(self.webhook_url) == "hooks.slack.com"


class Slack(Webhook, frozen=True, kw_only=True):
    def chat(self, events: Sequence[Event], style: Style) -> str:
        return text.slack(events, style)


class Teams(Webhook, frozen=True, kw_only=True):
    pass


class Mattermost(Webhook, frozen=True, kw_only=True):
    markdown: bool = True

    def limit(self) -> int:
        return self.max_message_length or 16_000


def _linked(message: Message) -> list[Event]:
    """For where an address in the text cannot be clicked."""
    return [event for event in message.events if event.diff_url][:_MOST_BUTTONS]


def _adaptive_card(message: Message) -> dict[str, Any]:
    """A TextRun, unlike a TextBlock, reads no Markdown. `text` is for a flow of the user's own, as from any webhook."""
    title = {"type": "TextRun", "text": message.subject, "weight": "Bolder"}
    report = {"type": "TextRun", "text": message.text, "fontType": "Monospace"}
    card = {
        "type": "AdaptiveCard",
        "version": "1.4",
        "msteams": {"width": "Full"},
        "body": [{"type": "RichTextBlock", "inlines": [run]} for run in (title, report)],
        "actions": [
            {"type": "Action.OpenUrl", "title": one_line(event.name, 60), "url": event.diff_url}
            for event in _linked(message)
        ],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "text": message.text, "attachments": [attachment]}
