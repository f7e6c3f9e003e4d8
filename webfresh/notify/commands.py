"""Channels that run a program. No shell is involved, so a page's text is never read as a command."""

import logging
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from webfresh.errors import ChannelDown, CheckError, DeliveryError
from webfresh.model.values import Duration, Role
from webfresh.notify.channel import Message, Section
from webfresh.notify.messages import subject
from webfresh.util.text import decode, encode, printable

if TYPE_CHECKING:
    from webfresh.util.process import Finished

_FIELD = re.compile(r"\{(text|count|jobs)\}")
_SHELL = re.compile(r"(?:^|[/\\])(?:(?:ba|da|z|k|fi|a|c|tc)?sh|cmd|powershell|pwsh)(?:\.exe)?$", re.I)
_BATCH = re.compile(r"\.(?:bat|cmd)[. ]*$", re.I)
_SITES_TEXT = re.compile(r"\{(text|jobs)\}")
_LONGEST_ARGUMENT = 30_000  # Windows takes 32,767 characters in all
_OPERATORS = ("|", "||", "&&", ";", ">", ">>", "<", "2>&1")


class RunCommand(Section, frozen=True, kw_only=True):
    command: Annotated[tuple[str, ...], Role("arguments")]
    ignore_stdout: bool = True
    ignore_stderr: bool = False
    timeout: Duration = 60

    def parts(self) -> dict[str, Section]:
        words = self.command
        if not words or _FIELD.search(words[0]) or any(word in _OPERATORS for word in words):
            raise ValueError("command is a program and its arguments; for pipes and redirection, write: sh -c '...'")
        if _BATCH.search(words[0]) and _SITES_TEXT.search(" ".join(words)):
            raise ValueError("cmd.exe would run {text} in a batch file's arguments as code; read stdin instead")
        for at, word in enumerate(words):
            if _SHELL.search(word) and _SITES_TEXT.search(_script(words[at:])):
                raise ValueError(
                    """a shell would run {text} as code; read stdin, or write: sh -c '... "$1"' sh {text}"""
                )
        return {"": self}

    def limit(self) -> int:
        if any("{text}" in word for word in self.command):
            return _LONGEST_ARGUMENT
        return super().limit()

    def send(self, message: Message) -> None:
        text = message.text
        if text.startswith(("-", "@")):  # a template may begin with a site's text, which must not pass for an option
            text = f" {text}"
        fields = {"text": text, "count": str(len(message.events)), "jobs": subject("{jobs}", message.events)}
        words = [_FIELD.sub(lambda match: fields[match[1]], word) for word in self.command]
        finished = pipe_to(words, encode(message.text), self.timeout)
        for output, is_ignored in ((finished.stdout, self.ignore_stdout), (finished.stderr, self.ignore_stderr)):
            if output.strip() and not is_ignored:
                logging.getLogger("webfresh").warning("%s", printable(decode(output).rstrip()))


Shell = RunCommand


def pipe_to(words: list[str], data: bytes, timeout: float = 60) -> "Finished":
    from webfresh.util import process

    try:
        finished = process.run(words, stdin=data, timeout=timeout)
    except CheckError as error:
        raise ChannelDown(str(error)) from None
    try:
        finished.output()
    except CheckError as error:
        raise DeliveryError(str(error)) from None
    return finished


def _script(words: Sequence[str]) -> str:
    """What a shell that is called with these words would read as code."""
    if not words[0].lower().removesuffix(".exe").endswith("sh") or "pwsh" in words[0].lower():
        return " ".join(words)
    return next((word for word in words[1:] if not word.startswith("-")), "")
