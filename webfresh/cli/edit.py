"""The actions that edit the user's files."""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

from webfresh import api
from webfresh.api import adding
from webfresh.api.adding import Sample
from webfresh.api.editor import Duplicate, Editor
from webfresh.cli import console, loading
from webfresh.config import editing
from webfresh.config.load import read_jobs
from webfresh.config.nodes import Source
from webfresh.errors import CheckError, ConfigError
from webfresh.extract.lists import Choice
from webfresh.model.values import words
from webfresh.store.archive import Archive
from webfresh.util.text import plural

_USUAL_EDITOR = "notepad" if sys.platform == "win32" else "vi"


def do_add(args: Namespace) -> None:
    path = loading.job_file(args)
    editor = loading.editor(args, path)
    existing = loading.jobs_in(args, path)
    keys = _keys_to_add(args.value.strip()) | {"tags": args.tags}
    job = editor.job(keys, "--add")
    twins = [each for each in existing if (each.url, each.command) == (job.url, job.command)]
    if twins and not args.containing:
        console.say(f"Nothing added: job {twins[0].index} ({twins[0].name}) in {path} watches this already.")
        return
    with api.Bench(headless=not args.no_headless) as bench:
        found, filters = _choose(args, editor, bench, keys)
    keys = found.with_filters(filters)
    try:
        job = editor.add(keys, found.baseline)
    except Duplicate as error:
        console.say(f"Nothing added: {error}.")
        return
    if "url" in keys:
        keys = keys | {"url": job.location}  # without its secrets
    console.say(f"Added to {path}:\n{editing.dump(keys).rstrip()}")
    if found.suggestion.needs_browser:
        console.say("The page needs a browser, and none could read it. To install one: webfresh --install-browser")


def _keys_to_add(value: str) -> dict[str, Any]:
    if re.match(r"\w+=", value):  # the peers' url=...,name=...
        return dict(pair.split("=", 1) for pair in re.split(r",(?=\w+=)", value))
    return {"url": adding.as_url(value)}


def _choose(args: Namespace, editor: Editor, bench: api.Bench, keys: dict[str, Any]) -> tuple[Sample, list[Any]]:
    """Fetch the page, and settle what is watched and through which filters."""
    found = _sample(editor, bench, keys)
    seen = found.suggestion
    if args.containing:
        return found, adding.filters_for(seen.filter, [adding.selector_containing(bench, found, args.containing)])
    if editor.job(keys).comparison.filters:
        return found, []
    price = "only its price and stock"
    if seen.offers == ("price",) and _takes(args, "The page sells a product", price, "price"):
        return found, ["price"]
    if seen.feed and _takes(args, f"The page has a feed, {seen.feed}", "that", ""):
        try:
            feed = _sample(editor, bench, keys | {"url": seen.feed})
            return feed, adding.filters_for(feed.suggestion.filter)
        except CheckError as error:
            console.say(f"The page's feed does not work, so the page itself is watched ({error}).")
    if args.yes and len(seen.offers) > 1:  # to guess would be to watch the wrong thing in silence
        console.say("The page has a list and a price, so all of it is watched. The filter items or price is narrower.")
        return found, adding.filters_for(seen.filter)
    if "items" in seen.offers:
        if seen.lists[1:]:
            console.say(f"The page has {len(seen.lists)} lists:")
            for number, each in enumerate(seen.lists, 1):
                console.say(f"  {number}. {each}\n     {each.as_yaml()}")
        if _takes(args, "The page is a list", "only its new items", "items"):
            return found, [_which_list(args, seen.lists)]
    if seen.offers == ("items", "price") and _takes(args, "The page also has a price", price, "price"):
        return found, ["price"]
    return found, adding.filters_for(seen.filter)


def _which_list(args: Namespace, lists: Sequence[Choice]) -> object:
    """The first, unless the user is there to choose."""
    if len(lists) < 2 or args.yes:
        return "items"
    return lists[console.ask_number("Which list?", len(lists)) - 1].filter


def _sample(editor: Editor, bench: api.Bench, keys: dict[str, Any]) -> Sample:
    try:
        return adding.sample(editor, bench, keys)
    except CheckError as error:
        raise CheckError(f"{editor.job(keys).location}: {error}") from None


def _takes(args: Namespace, finding: str, what: str, filter: str) -> bool:
    if args.yes:
        return True
    if sys.stdin.isatty():
        return console.ask(f"{finding}. Watch {what} instead?", default=True)
    how = "add its URL"
    if filter:
        how = f"give the job filters: [{filter}]"
    console.say(f"{finding}. To watch {what} instead, which is often quieter, {how}.")
    return False


def do_enable(args: Namespace) -> None:
    _switch(args, "enabled")


def do_disable(args: Namespace) -> None:
    _switch(args, "disabled")


def _switch(args: Namespace, word: str) -> None:
    enabled = word == "enabled"
    listed, jobs = loading.several(args)
    loading.editor(args).change(listed, [job for job in jobs if job.enabled != enabled], {"enabled": enabled})
    for job in jobs:
        if job.enabled == enabled:
            console.say(f"{job.name} is {word} already.")
        else:
            console.say(f"{job.name} is {word}.")


def do_delete(args: Namespace) -> int:
    listed, jobs = loading.several(args)
    editor = loading.editor(args)
    editor.draft(listed, jobs, None)  # so that nothing is asked that cannot be done
    console.say("\n  ".join(["This will remove:", *(f"job {job.index}, {job.name}" for job in jobs)]))
    print("History stays for 30 days, in case a job is added again; --erase forgets it at once.")
    if not console.confirmed(args.yes):
        return 1
    editor.delete(listed, jobs)
    print("Removed.")
    return 0


def do_change_location(args: Namespace) -> int:
    if len(args.names) != 1:
        raise ConfigError("--change-location takes a JOB and its new URL")
    listed, job = loading.one(args)
    editor = loading.editor(args)
    drafts = editor.draft(listed, [job], {"url": args.names[0].strip()})
    location = job.location
    if drafts[0].moves:
        location = drafts[0].moves[0][1].location
    console.say(
        f"This will change {job.name} in {job.source}, and keep its history:\n  from {job.location}\n  to   {location}"
    )
    if not console.confirmed(args.yes):
        return 1
    editor.save(listed, drafts)
    print("Changed.")
    return 0


def do_ignore_change(args: Namespace) -> int:
    from webfresh.api.ignoring import propose
    from webfresh.compare.diff.summary import summary_of
    from webfresh.compare.ignore_rules import NoRule
    from webfresh.report.times import Clock

    listed, job = loading.one(args)
    editor = loading.editor(args)
    with Archive(listed.jobs, listed.databases, "read") as archive, api.Bench() as bench:
        try:
            rule = propose(bench, api.record_of(listed, archive, job))
        except NoRule as error:
            raise NoRule(f"{job.name}: {error}") from None
    drafts = editor.draft(listed, [job], rule.keys)
    clock = Clock(listed.style.tz)
    console.say(f"This will ignore {rule.description}, by adding to {job.name}:")
    console.say(textwrap.indent(editing.dump(rule.added).rstrip(), "  "))
    print(f"It would have hidden {plural(len(rule.also_hidden), 'other change')}{':' if rule.also_hidden else '.'}")
    for version in rule.also_hidden:
        if version.change:
            console.say(f"  {clock.brief(version.time)}  {summary_of(version.change)}")
    if not console.confirmed(args.yes):
        return 1
    editor.save(listed, drafts)
    print("Added.")
    return 0


def do_tell_me(args: Namespace) -> None:
    from webfresh.api.ignoring import keys_to_tell, rules_in_force

    if not args.names:
        raise ConfigError("--tell-me takes a JOB, and then a RULE that --changes --minor names")
    listed, job = loading.one(args)
    loading.editor(args).change(listed, [job], keys_to_tell(job, args.names))
    if rules_in_force(loading.one(args)[1], args.names):
        raise ConfigError(f"{job.name} takes that rule from the defaults; remove it there")
    console.say(f"{job.name} will alert on that from now on.")


def do_edit_jobs(args: Namespace) -> int:
    return _edit(loading.job_file(args), lambda source: loading.read(args, source))


def do_edit_config(args: Namespace) -> int:
    return _edit(loading.config_file(args), lambda source: read_jobs([], source, args.hooks, None))


def _edit(path: str, verify: Callable[[Source], object]) -> int:
    source = Source.open_or_new(path)
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or _USUAL_EDITOR
    handle, draft = tempfile.mkstemp(prefix="webfresh-", suffix=".yaml")
    with open(handle, "wb") as file:
        file.write(source.data)
    while True:
        try:
            if subprocess.run([*words(editor), draft], check=False).returncode:
                raise ConfigError(f"the editor ({editor}) failed")
            editing.save(source, Source.open(draft).data, verify)
        except ConfigError as error:
            console.report_error(error)
            can_retry = sys.stdin.isatty() and not isinstance(error, editing.Conflict)
            if can_retry and console.ask("Edit it again?", default=True):
                continue
            console.complain(f"{path} was not saved; your draft is in {draft}")
            return 2
        os.unlink(draft)
        print(f"Saved {path}.")
        return 0
