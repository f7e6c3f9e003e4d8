"""The `email` channel."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from webfresh.errors import ChannelDown
from webfresh.model.changes import Event
from webfresh.model.settings import Style
from webfresh.model.values import Credential, FilePath, Positive, Program, Secret, words
from webfresh.notify.channel import Message, Section
from webfresh.notify.commands import pipe_to
from webfresh.notify.messages import subject
from webfresh.report import text

if TYPE_CHECKING:
    from email.headerregistry import Address
    from email.message import EmailMessage

_PORTS = {"tls": 465, "starttls": 587, "": 25}
_QUOTED = r'"(?:[^"\\\r\n]|\\.)*"'
_COMMENT = r"\([^()\r\n]*\)"
_WORD = r'[^\s<>()\[\]"@,;:\\]+'
_ADDRESS = rf"(?:{_WORD}|{_QUOTED})(?:@(?:{_WORD}|\[[\w.:]+\]))?"  # a local user needs no domain
_MAILBOX = re.compile(
    rf'(?:[^<>()\[\]"@,;:\r\n]+:[ \t]*)?'  # the name of a group
    rf'(?:(?P<name>(?:{_QUOTED}|[^<>",;\r\n])*)<[ \t]*(?P<bracketed>{_ADDRESS})[ \t]*>|(?P<bare>{_ADDRESS}))'
    rf"(?:[ \t]*{_COMMENT})?\s*(?:[,;][\s,;]*|\Z)"
)


class Mailbox(NamedTuple):
    name: str
    address: str


def mailboxes(key: str, *lists: str) -> list[Mailbox]:
    """Those in a key's values, between commas or semicolons. Raises ValueError where it would have to guess.

    Python's own `getaddresses` reads such lists differently from one version to the next.
    """
    found: list[Mailbox] = []
    for written in lists:
        rest = written.strip(" \t\r\n,;")
        may_be_a_name = False  # as in: Doe, Jane <jane@example.org>
        while rest:
            match = _MAILBOX.match(rest)
            if not match or (may_be_a_name and match["name"]):
                raise ValueError(
                    f"{key}: expected addresses such as ann@example.org or Ann <ann@example.org>, between commas;"
                    " a name that has a comma goes in quotes"
                )
            name = re.sub(r'\\(.)|"', r"\1", match["name"] or "")
            found.append(Mailbox(name.strip(), match["bracketed"] or match["bare"]))
            may_be_a_name = "@" not in match[0]
            rest = rest[match.end() :]
    return found


class Smtp(Struct, frozen=True):
    host: Secret = "localhost"
    port: Positive | None = None
    starttls: bool = True
    tls: bool | None = None  # from the first byte; the default on port 465
    ca_file: FilePath | None = None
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
        mailboxes("reply_to", self.reply_to)
        if len(mailboxes("from", self.from_)) != 1 or not mailboxes("to", *self.to):
            raise ValueError("`from` needs one address, and `to` at least one")
        return {"": self}

    def limit(self) -> int:
        return 500_000  # as HTML too, and encoded, this stays under the 10 MB that servers commonly take

    @property
    def most_events(self) -> int | None:
        """In one mail: about as many as the list in its HTML has room for."""
        if self._has_html:
            return 200
        return None

    @property
    def _has_html(self) -> bool:
        return self.html and not self.template

    def is_separate(self, style: Style) -> bool:
        if self.html:
            return style.html.separate
        return style.text.separate

    def report(self, events: Sequence[Event], style: Style) -> str:
        return text.overview(events, style) + text.render(events, style)

    def send(self, message: Message) -> None:
        mail = self._mail(message)
        sender = mailboxes("from", self.from_)[0].address
        recipients = [mailbox.address for mailbox in mailboxes("to", *self.to)]
        if self.method == "sendmail":
            pipe_to([*words(self.sendmail.path), "-oi", "-f", sender, "--", *recipients], mail.as_bytes())
        else:
            self._by_smtp(mail, sender, recipients)

    def _mail(self, message: Message) -> "EmailMessage":
        from email.message import EmailMessage
        from email.utils import formatdate, make_msgid

        mail = EmailMessage()
        mail.set_raw("Subject", _folded(message.subject))
        mail["From"] = _header(mailboxes("from", self.from_))
        mail["To"] = _header(mailboxes("to", *self.to))
        mail["Date"] = formatdate(localtime=True)
        mail["Message-ID"] = make_msgid(domain="webfresh.invalid")
        mail["Auto-Submitted"] = "auto-generated"
        if self.reply_to:
            mail["Reply-To"] = _header(mailboxes("reply_to", self.reply_to))
        mail.set_content(message.text, cte="quoted-printable")
        if self._has_html:
            mail.make_alternative()
            mail.attach(_html_part(message))
        return mail

    def _by_smtp(self, mail: "EmailMessage", sender: str, recipients: list[str]) -> None:
        from webfresh.notify import smtp

        keys = self.smtp
        if not keys.utf_8 and not "".join((sender, *recipients)).isascii():
            raise ChannelDown("an address is not ASCII, and smtp.utf_8 is false")
        security = ""
        if keys.tls or (keys.tls is None and keys.port == _PORTS["tls"]):
            security = "tls"
        elif keys.starttls:
            security = "starttls"
        port = keys.port or _PORTS[security]
        server = smtp.Server(keys.host, port, security, keys.ca_file, keys.user or sender, self._password())
        smtp.send(server, mail, sender, recipients)

    def _password(self) -> str:
        smtp = self.smtp
        if smtp.auth is False:
            return ""
        given = smtp.password or smtp.insecure_password
        if given or smtp.keyring is False or not (smtp.auth or smtp.user or smtp.keyring):
            return given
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


def _header(listed: list[Mailbox]) -> list["Address"]:
    from email.headerregistry import Address
    from email.utils import unquote

    addresses = []
    for name, address in listed:
        user, _, domain = address.rpartition("@")
        if user:
            addresses.append(Address(name, unquote(user), domain))
        else:
            addresses.append(Address(name, address))
    return addresses


def _folded(line: str) -> str:
    """As the Subject header. `EmailMessage` would drop or double spaces where it folds beside an encoded word."""
    from email.header import Header

    line = line.replace("=?", "= ?")  # an encoded word in a name would be decoded, and could hold a line break
    charset = "utf-8"
    if line.isascii() and not re.search(r"\S{69}", line):  # a longer word may not fit on a line
        charset = "us-ascii"
    return Header(line, charset, header_name="Subject").encode()


def _html_part(message: Message) -> "EmailMessage":
    from email.message import EmailMessage

    from webfresh.report import html

    default = "{summary}"
    if len(message.events) == 1 and message.events[0].change:
        default = "{headline}"
    title = subject(message.style.html.title or default, message.events)
    page, images = html.mail(message.events, message.style, title)
    part = EmailMessage()
    part.set_content(page, subtype="html", cte="quoted-printable")
    for name, image in images.items():
        part.add_related(image.data, *image.media_type.split("/"), cid=f"<{name}>", disposition="inline")
    if images:
        part.set_param("type", "text/html")  # RFC 2387
    return part
