"""The job keys that take noise out of a filtered text."""

import re

from webfresh.model.job import Comparison


def without_noise(how: Comparison, text: str) -> str:
    if how.ignore_lines:
        noisy = [re.compile(pattern).search for pattern in how.ignore_lines]
        text = "\n".join(line for line in text.split("\n") if not any(search(line) for search in noisy))
    text = without_ignored_text(how, text)
    if how.ignore_whitespace:
        text = "\n".join(" ".join(line.split()) for line in text.split("\n") if line.strip())
    if how.ignore_order:
        text = "\n".join(sorted(text.removesuffix("\n").split("\n")))
    return text


def as_compared(how: Comparison, text: str) -> str:
    """Two texts for which this is equal are one version."""
    if how.reads_content:
        from webfresh.extract.content.wording import wording

        text = wording(text)
    return " ".join(text.split()) if how.ignore_whitespace else text


def without_ignored_text(how: Comparison, text: str) -> str:
    for pattern in how.ignore_text:
        text = re.sub(pattern, "", text, flags=re.M)
    return text
