"""Switch each rule of `content` off in turn, and print what it gains and costs on saved histories of pages.

    python benchmarks/rules.py ARCHIVE... [--score] [--show]

An archive is a tar file or a folder. It has a folder for each page, with its snapshots and a `source.json`:

    {"steps": [{"file": "0.html", "label": "baseline"}, {"file": "1.html", "label": "real"}]}

A step is `real` if it should alert, and `none` if it should not. Other labels are not scored.
"""

import argparse
import json
import tarfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import webfresh
from webfresh.compare import news, slight
from webfresh.compare.examine import examine
from webfresh.errors import CheckError
from webfresh.extract.content import rules, subject
from webfresh.model.responses import Body, ResponseInfo
from webfresh.model.results import Compared
from webfresh.model.state import State, Stored
from webfresh.util.text import digest

URL = "https://example.org/page"
JOB = webfresh.build([{"url": URL, "filters": ["content"]}], database="unused").jobs[0]
TABLES: dict[str, list[Any]] = {"block": rules.RULES, "edit": slight.MASKS, "sign": news.SIGNS}


class Step(NamedTuple):
    name: str
    label: str
    html: bytes


def histories(archive: Path) -> Iterator[list[Step]]:
    if archive.is_dir():
        files = {path.relative_to(archive).as_posix(): path.read_bytes() for path in archive.glob("*/*")}
    else:
        with tarfile.open(archive) as tar:
            files = {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}  # type: ignore[union-attr]
    for name in sorted(files):
        folder, _, file = name.rpartition("/")
        if file == "source.json":
            steps = [(f"{folder}/{step['file']}", step["label"]) for step in json.loads(files[name])["steps"]]
            if steps[0][0].endswith("html"):
                yield [Step(path, label, files[path]) for path, label in steps]


def replay(history: list[Step]) -> Iterator[tuple[Step, Compared]]:
    """Each snapshot against what the checks before it would have stored."""
    stored = Stored()
    for step in history:
        body = Body(step.html, digest(step.html), len(step.html), "text/html; charset=utf-8", URL)
        try:
            seen = examine(JOB, stored, body, ResponseInfo())
        except CheckError:
            continue
        yield step, seen
        baseline, known = stored.baseline, stored.state.digest
        if seen.snapshot:
            baseline, known = seen.snapshot.content, seen.snapshot.digest
        stored = Stored(State(digest=known, origin=seen.origin), baseline, seen.raw, aside=seen.aside)


def verdict(step: Step, seen: Compared) -> str:
    if step.label == "real" and not seen.change:
        return "missed" if seen.minor else "no trace"
    if step.label == "none" and seen.change:
        return "false"
    return step.label


def score(pages: list[list[Step]], *, show: bool = False) -> Counter[str]:
    counts: Counter[str] = Counter()
    for history in pages:
        for step, seen in replay(history):
            outcome = verdict(step, seen)
            counts[outcome] += 1
            change = seen.change or seen.minor
            if show and outcome != step.label:
                print(f"== {outcome} {step.name}", *(change.rules if change else ()))
                for sign in "-+":
                    for line in change.marked(sign)[:4] if change else ():
                        print(f"   {sign}{line[:170]}")
    return counts


@contextmanager
def without(table: list[Any], rule: Any) -> Iterator[None]:
    place = table.index(rule)
    del table[place]
    try:
        yield
    finally:
        table.insert(place, rule)


def rules_at_work(history: list[Step]) -> set[str]:
    """Those that set a part of these pages aside, and those that keep one."""
    texts = (subject.read(step.html.decode(errors="replace"), URL) for step in history)
    keeping = {rule.name for rule in rules.RULES if rule.fate == "subject"}
    return keeping | {part.rule for text in texts for part in text.parts}


def print_gains(pages: list[list[Step]]) -> None:
    """Reading the pages is most of the work. Only a rule for blocks alters it, and only where that applies."""
    print(f"\n{'Without the rule':24}{'missed':>8}{'no trace':>10}{'false':>8}")
    plain_read = subject.read
    gains: dict[tuple[str, str], Counter[str]] = {
        (kind, rule.name): Counter() for kind, table in TABLES.items() for rule in table
    }
    for history in pages:
        read = cache(plain_read)
        at_work = rules_at_work(history)
        with mock.patch.object(subject, "read", read):
            whole = score([history])
        for kind, table in TABLES.items():
            for rule in list(table):
                if kind == "block" and rule.name not in at_work:
                    continue
                with without(table, rule), mock.patch.object(subject, "read", plain_read if kind == "block" else read):
                    gains[kind, rule.name].update(score([history]))
                gains[kind, rule.name].subtract(whole)
    for (kind, name), gain in gains.items():
        print(f"{kind:6}{name:18}{gain['missed']:+8}{gain['no trace']:+10}{gain['false']:+8}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("archives", nargs="+", type=Path)
    parser.add_argument("--score", action="store_true", help="only score the rules as they are")
    parser.add_argument("--show", action="store_true", help="print each step that is not right")
    args = parser.parse_args()
    everything = []
    for archive in args.archives:
        pages = list(histories(archive))
        everything += pages
        counts = score(pages, show=args.show)
        real = counts["real"] + counts["missed"] + counts["no trace"]
        print(
            f"{archive.name}: of {real} real changes, {counts['missed']} missed and {counts['no trace']} with no trace;"
            f" of {counts['none'] + counts['false']} other steps, {counts['false']} false alerts"
        )
    if not args.score:
        print_gains(everything)


if __name__ == "__main__":
    main()
