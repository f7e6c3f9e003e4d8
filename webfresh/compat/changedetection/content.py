"""What a watch compares: its selectors and text rules, as filters and ignore keys."""

import re
from typing import Any

from webfresh.compat.changedetection import jsonpath
from webfresh.compat.changedetection.datastore import Settings, Watch
from webfresh.compat.changedetection.draft import Draft
from webfresh.compat.changedetection.patterns import any_of, escaped, groups_in, parts_of

_FOR_JSON = ("json:", "jq:", "jqraw:")
_XPATH = re.compile(r"xpath1?:|(?=/)")
# Through these, a jq program reads the environment or other files.
_REACHES_OUT = re.compile(r'(?<![.\w"$])(?:env|import|include|modulemeta)\b|\$\s*ENV\b')
_TYPES = {"pdf": "pdf", "json": "json", "html": "html", "rss": "feed", "atom": "feed", "xml": "xml", "text/": "text"}
_SUFFIXES = {"pdf": "pdf", "json": "json", "rss": "feed", "atom": "feed", "xml": "xml", "txt": "text", "csv": "text"}


def format_of(watch: Watch) -> str:
    """By the media type that it last got, or else by its URL; empty if neither tells."""
    if watch.content_type:
        return next((kind for word, kind in _TYPES.items() if word in watch.content_type.lower()), "")
    return _SUFFIXES.get(watch.url.partition("?")[0].rpartition(".")[2].lower(), "")


def add_content(draft: Draft, settings: Settings) -> None:
    watch = draft.watch
    filters = _to_text(draft, settings)
    if watch.trim_text_whitespace and not settings.ignore_whitespace:
        filters.append("striplines")
    if wanted := [("i", escaped(entry)) for entry in watch.extract_lines_containing]:
        filters.append({"grep": any_of(wanted)})
    if watch.extract_text:
        filters.append({"re.findall": _extraction(watch.extract_text)})
    filters += ["remove-duplicate-lines"] * watch.remove_duplicate_lines + ["sort"] * watch.sort_text_alphabetically
    ignored = [any_of([parts_of(entry)]) for entry in watch.ignore_text]
    spanning = [pattern for pattern in ignored if re.match(r"\(\?[a-z]*s|.*\\n", pattern)]
    draft.set(
        filters=filters,
        ignore_lines=[pattern for pattern in ignored if pattern not in spanning],
        ignore_text=spanning,
        ignore_whitespace=settings.ignore_whitespace and filters[-1:] != [{"format-json": {"sort_keys": True}}],
        allow_empty=settings.empty_pages_are_a_change,
    )
    if watch.follows_all_lines:
        return
    if watch.filter_text_added and not watch.filter_text_removed:
        draft.set(additions_only=True)
    elif watch.filter_text_removed and not (watch.filter_text_added or watch.filter_text_replaced):
        draft.set(deletions_only=True)
    else:
        draft.lose("its choice of added, removed and replaced lines; all count")


def _to_text(draft: Draft, settings: Settings) -> list[Any]:
    watch, kind = draft.watch, format_of(draft.watch)
    programs = [entry for entry in watch.include_filters if entry.startswith(_FOR_JSON)]
    selectors = [entry for entry in watch.include_filters if entry not in programs]
    if programs or kind == "json":
        for selector in selectors:
            draft.lose(f"the selector {selector!r}, which does not fit JSON")
        in_page = [{"xpath": '//script[contains(@type, "json")]/text()'}] * (kind == "html")
        # The order of keys played no part, and older versions stored them sorted.
        return [*in_page, *_jq(draft, programs), {"format-json": {"sort_keys": True}}]
    if kind in ("pdf", "text"):
        if selectors:
            draft.lose("its selectors, which need markup")
        return ["pdf2text"] * (kind == "pdf")
    selection = _selection(draft, selectors, watch.subtractive_selectors, kind)
    if watch.url.startswith("source:"):
        return selection
    if kind in ("feed", "xml"):
        by_line = watch.extract_text or watch.extract_lines_containing or watch.sort_text_alphabetically
        is_whole_feed = kind == "feed" and not (selectors or by_line or watch.remove_duplicate_lines)
        return ["feed"] if is_whole_feed else [*(selection or ["format-xml"]), {"html2text": "re"}]
    links = {} if settings.render_anchor_tag_content else {"ignore_links": True}
    return [*selection, {"html2text": links | {"ignore_emphasis": True}}]


def _jq(draft: Draft, entries: list[str]) -> list[Any]:
    programs = []
    for entry in entries:
        kind, _, program = entry.partition(":")
        try:
            if kind != "json" and _REACHES_OUT.search(program):
                draft.lose(f"the filter {entry!r}, which reads the environment or files", vital=True)
            else:
                programs.append(jsonpath.as_jq(program) if kind == "json" else program.strip())
        except ValueError:
            draft.lose(f"the filter {entry!r}; write it as a jq filter", vital=True)
    return [{"jq": ", ".join(f"({each})" if programs[1:] else each for each in programs)}] if programs else []


def _selection(draft: Draft, wanted: list[str], unwanted: list[str], kind: str) -> list[Any]:
    """Each entry is applied to the whole page, and the results are joined."""
    if not (wanted or unwanted):
        return []
    wanted = wanted or [":root"]
    if any(map(_XPATH.match, wanted + unwanted)):
        name, key = "xpath", "path"
        taken, left = (
            " | ".join(filter(None, (_xpath(draft, each, kind) for each in side))) for side in (wanted, unwanted)
        )
    else:
        name, key, taken, left = "css", "selector", ", ".join(wanted), ", ".join(unwanted)
    return [{name: {key: taken, "exclude": left} if left else taken}] if taken else []


def _xpath(draft: Draft, entry: str, kind: str) -> str:
    if match := _XPATH.match(entry):
        return entry[match.end() :].strip()
    from webfresh.extract.paths import css_to_xpath
    from webfresh.extract.selectors import Unsupported

    try:
        return css_to_xpath(entry, "xml" if kind in ("feed", "xml") else "html").replace(
            "descendant-or-self::", "//", 1
        )
    except (Unsupported, RecursionError):
        draft.lose(f"the selector {entry!r}, beside XPath", vital=True)
        return ""


def _extraction(entries: list[str]) -> Any:
    """A line for each match: its groups if it has any, else all of it."""
    patterns = list(map(parts_of, entries))
    if not any(groups_in(pattern) for _, pattern in patterns):
        return any_of(patterns)
    joined = any_of([(flags, pattern if groups_in(pattern) else f"({pattern})") for flags, pattern in patterns])
    return {"pattern": joined, "repl": "".join(f"\\{number + 1}" for number in range(groups_in(joined)))}
