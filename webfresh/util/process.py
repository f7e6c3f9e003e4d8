"""Runs a user's command under a deadline and a size limit, and leaves none of its processes behind."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from webfresh.errors import CheckError
from webfresh.util.deadline import Deadline
from webfresh.util.text import decode, human_size, read_at_most

_LAST_ERRORS = 65536  # bytes of stderr that are kept


class Finished(NamedTuple):
    """A command that has ended by itself."""

    status: int
    stdout: bytes
    stderr: bytes

    def output(self, *, accept: tuple[int, ...] = (0,)) -> bytes:
        if self.status not in accept:
            # Whole lines: a secret that is cut in two could not be hidden later.
            said = " ".join(decode(self.stderr).strip().split("\n")[-3:])
            message = f"the command exited with status {self.status}"
            if said:
                message += f": {said}"
            raise CheckError(message)
        return self.stdout


def run(
    command: str | Sequence[str],
    *,
    timeout: float,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    max_size: int = 100_000_000,
    merge_stderr: bool = False,
) -> Finished:
    """Run a shell line, or a list of words without a shell."""
    # Files rather than pipes leave one stream to wait on, so that nothing can deadlock.
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors, Deadline(timeout) as deadline:
        source.write(stdin)
        source.seek(0)
        try:
            child = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_stderr else errors,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )
        except OSError as error:
            raise CheckError(f"cannot run {error.filename or 'the command'}: {error.strerror}") from None
        stdout = _collect(child, deadline, max_size)
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - _LAST_ERRORS))
        return Finished(child.returncode, stdout, errors.read())


def _collect(child: "subprocess.Popen[bytes]", deadline: Deadline, max_size: int) -> bytes:
    try:
        # Detached, since a descendant that has left the process group can hold the pipe open for ever.
        return deadline.wait_for(lambda: _read_to_end(child, max_size))
    except BaseException:
        _kill(child)
        child.wait()
        raise


def _read_to_end(child: "subprocess.Popen[bytes]", max_size: int) -> bytes:
    assert child.stdout
    with child.stdout:
        stdout = read_at_most(child.stdout, max_size + 1)
    if len(stdout) > max_size:
        raise CheckError(f"the command wrote more than max_size ({human_size(max_size)})")
    child.wait()
    return stdout


def _kill(child: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
