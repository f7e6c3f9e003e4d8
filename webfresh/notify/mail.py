"""The `email` channel."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from webfresh.errors import ChannelDown
from webfresh.model.events import Event
from webfresh.model.settings import Style
from webfresh.model.values import Credential, Positive, Program, Secret, words
from webfresh.notify.channel import Message, Section
from webfresh.notify.messages import subject
from webfresh.report import text

if TYPE_CHECKING:
    from email.message import EmailMessage


class Smtp(Struct, frozen=True):
    host: Secret = "localhost"
    port: Positive | None = None
    starttls: bool = True
    tls: bool | None = None  # from the first byte; the default on port 465
    auth: bool | None = None
    user: Secret = ""
    password: Credential = ""
    insecure_password: Credential = ""
    keyring: bool | None = None
    utf_8: bool = True


class Sendmail(Struct, frozen=True):
    path: Program = "sendmail"


class Email(Section, frozen=True, kw_only=True):
    from_: Secret
    to: tuple[Secret, ...]
    reply_to: Secret = ""
    html: bool = True
    method: Literal["smtp", "sendmail"] = "smtp"
    smtp: Smtp = Smtp()
    sendmail: Sendmail = Sendmail()

    def parts(self) -> dict[str, Section]:
        addresses = (self.from_, *self.to)
        if (
            not self.to
            or not all(map(str.strip, addresses))
            or re.search(r"[\r\n]", "".join((*addresses, self.reply_to)))
        ):
            raise ValueError("`from` and `to` each need an address, on one line")
        return {"": self}

    def limit(self) -> int:
        return 500_000  # as HTML too, and encoded, this stays under the 10 MB that servers commonly take

    @property
    def most_events(self) -> int | None:
        """In one mail: about as many as the list in its HTML has room for."""
        return 200 if self.html and not self.template else None

    def is_separate(self, style: Style) -> bool:
        return style.html.separate if self.html else style.text.separate

    def report(self, events: Sequence[Event], style: Style) -> str:
        return text.overview(events, style) + text.render(events, style)

    def send(self, message: Message) -> None:
        from email.utils import getaddresses

        mail = self._mail(message)
        sender, *recipients = (address for _, address in getaddresses([self.from_, *self.to]) if address)
        if self.method == "sendmail":
            from webfresh.notify.commands import pipe_to

            pipe_to([*words(self.sendmail.path), "-oi", "-f", sender, "--", *recipients], mail.as_bytes())
        else:
            self._by_smtp(mail, sender, recipients)

    def _mail(self, message: Message) -> "EmailMessage":
        from email.message import EmailMessage
        from email.utils import formatdate, make_msgid

        mail = EmailMessage()
        mail.set_raw("Subject", _folded(message.subject))
        mail["From"], mail["To"] = self.from_, ", ".join(self.to)
        mail["Date"], mail["Message-ID"] = formatdate(localtime=True), make_msgid(domain="webfresh.invalid")
        mail["Auto-Submitted"] = "auto-generated"
        if self.reply_to:
            mail["Reply-To"] = self.reply_to
        mail.set_content(message.text, cte="quoted-printable")
        if self.html and not self.template:
            mail.make_alternative()
            mail.attach(_html_part(message))
        return mail

    def _by_smtp(self, mail: "EmailMessage", sender: str, recipients: list[str]) -> None:
        from webfresh.notify import smtp

        keys = self.smtp
        if not keys.utf_8 and not "".join((sender, *recipients)).isascii():
            raise ChannelDown("an address is not ASCII, and smtp.utf_8 is false")
        is_tls = keys.port == 465 if keys.tls is None else keys.tls
        security, port = ("tls", 465) if is_tls else ("starttls", 587) if keys.starttls else ("", 25)
        server = smtp.Server(keys.host, keys.port or port, security, keys.user or sender, self._password())
        smtp.send(server, mail, sender, recipients)

    def _password(self) -> str:
        smtp = self.smtp
        given = smtp.password or smtp.insecure_password
        if smtp.auth is False or given or smtp.keyring is False or not (smtp.auth or smtp.user or smtp.keyring):
            return "" if smtp.auth is False else given
        try:
            import keyring

            stored = keyring.get_password(smtp.host, smtp.user or self.from_)  # where the peers keep it
        except Exception:  # not installed, or no keyring on this system
            stored = None
        if not stored:
            raise ChannelDown(
                "there is no password: set smtp.password to ${A_VARIABLE}, use webfresh[keyring], or set auth: false"
            )
        return stored


def _folded(line: str) -> str:
    """As the Subject header. `EmailMessage` would drop or double spaces where it folds beside an encoded word."""
    from email.header import Header

    line = line.replace("=?", "= ?")  # an encoded word in a name would be decoded, and could hold a line break
    is_plain = line.isascii() and not re.search(r"\S{69}", line)  # a longer word may not fit on a line
    return Header(line, None if is_plain else "utf-8", header_name="Subject").encode()


def _html_part(message: Message) -> "EmailMessage":
    from email.message import EmailMessage

    from webfresh.report import html

    default = "{headline}" if len(message.events) == 1 and message.events[0].change else "{summary}"
    title = subject(message.style.html.title or default, message.events)
    page, images = html.mail(message.events, message.style, title)
    part = EmailMessage()
    part.set_content(page, subtype="html", cte="quoted-printable")
    for name, image in images.items():
        part.add_related(image.data, *image.media_type.split("/"), cid=f"<{name}>", disposition="inline")
    return part
