"""The `email` channel."""

import logging
import re
import socket
from functools import partial
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from webfresh.errors import ChannelDown, CheckError, MessageRefused
from webfresh.notify.channel import Message, Section
from webfresh.notify.messages import subject
from webfresh.settings import Style
from webfresh.values import Credential, Positive, Program, Secret, words

if TYPE_CHECKING:
    import smtplib
    from email.message import EmailMessage

_TIMEOUT = 30
_SENDING_TIME = 180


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

    def is_separate(self, style: Style) -> bool:
        return style.html.separate if self.html else style.text.separate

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
        # An encoded word in a name would be decoded here, and could hold a line break.
        mail["Subject"], mail["From"], mail["To"] = (
            message.subject.replace("=?", "= ?"),
            self.from_,
            ", ".join(self.to),
        )
        mail["Date"], mail["Message-ID"] = formatdate(localtime=True), make_msgid(domain="webfresh.invalid")
        mail["Auto-Submitted"] = "auto-generated"
        if self.reply_to:
            mail["Reply-To"] = self.reply_to
        mail.set_content(message.text, cte="quoted-printable")
        if self.html:
            from webfresh.report import html

            title = subject(message.style.html.title or "{summary}", message.events)
            mail.add_alternative(
                html.mail(message.events, message.style, title), subtype="html", cte="quoted-printable"
            )
        return mail

    def _by_smtp(self, mail: "EmailMessage", sender: str, recipients: list[str]) -> None:
        import smtplib
        import ssl

        from webfresh.deadline import Deadline

        if not self.smtp.utf_8 and not "".join((sender, *recipients)).isascii():
            raise ChannelDown("an address is not ASCII, and smtp.utf_8 is false")
        server = None
        try:
            with Deadline(_SENDING_TIME) as limit:
                server = self._connect()
                assert server.sock
                limit.abort = partial(socket.socket.shutdown, server.sock, socket.SHUT_RDWR)
                if refused := server.send_message(mail, sender, recipients):
                    logging.getLogger("webfresh").warning("email: the server refused %s", ", ".join(refused))
        except smtplib.SMTPDataError as error:
            raise (MessageRefused if error.smtp_code >= 500 else ChannelDown)(_said(error)) from None
        except smtplib.SMTPResponseException as error:
            raise (MessageRefused if error.smtp_code == 552 else ChannelDown)(_said(error)) from None
        except smtplib.SMTPRecipientsRefused:
            raise ChannelDown("the server refused every recipient") from None
        except ssl.SSLCertVerificationError as error:
            raise ChannelDown(f"the server's TLS certificate is not valid: {error.verify_message}") from None
        except (OSError, CheckError) as error:
            raise ChannelDown(
                f"cannot send through the SMTP server: {getattr(error, 'strerror', None) or error}"
            ) from None
        finally:
            _hang_up(server)

    def _connect(self) -> "smtplib.SMTP":
        import smtplib
        import ssl

        smtp = self.smtp
        is_tls = smtp.port == 465 if smtp.tls is None else smtp.tls
        port = smtp.port or (465 if is_tls else 587 if smtp.starttls else 25)
        context = ssl.create_default_context() if is_tls or smtp.starttls else None
        password = self._password()
        if password and context is None and smtp.host not in ("localhost", "127.0.0.1", "::1"):
            raise ChannelDown("the password would travel unencrypted; set smtp.starttls or smtp.tls to true")
        server = (
            smtplib.SMTP_SSL(smtp.host, port, timeout=_TIMEOUT, context=context)
            if is_tls
            else smtplib.SMTP(smtp.host, port, timeout=_TIMEOUT)
        )
        try:
            if smtp.starttls and not is_tls:
                server.starttls(context=context)
            if password:
                server.login(smtp.user or self.from_, password)
        except BaseException:
            server.close()
            raise
        return server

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


def _said(error: "smtplib.SMTPResponseException") -> str:
    text = error.smtp_error if isinstance(error.smtp_error, str) else error.smtp_error.decode(errors="replace")
    return f"the SMTP server said {error.smtp_code} {text}"


def _hang_up(server: "smtplib.SMTP | None") -> None:
    """The message is accepted or not by now, whatever becomes of the goodbye."""
    if server:
        try:
            server.quit()
        except OSError:
            server.close()
