"""What a watch compares and when it alerts, as filters, ignore keys and `alert_if`."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from webfresh.compat.changedetection import jsonpath
from webfresh.compat.changedetection.datastore import Restock, Rule, Settings
from webfresh.compat.changedetection.draft import Draft

Condition = dict[str, Any]  # it is met if any of its keys is

_IN_STOCK = "InStock|InStoreOnly|LimitedAvailability|OnlineOnly|PreSale"
_LIMITS = {"<": ("below", 0), "<=": ("below", 0.001), ">": ("above", 0), ">=": ("above", -0.001)}
_FOR_JSON = ("json:", "jq:", "jqraw:")
_XPATH = re.compile(r"xpath1?:|(?=/)")
# Through these, a jq program reads the environment or other files.
_REACHES_OUT = re.compile(r'(?<![.\w"$])(?:env|import|include|modulemeta)\b|\$\s*ENV\b')
_MATCHES = re.compile(r"""(?P<literal>'[^']*'|"[^"]*")|(?<![\w:-])(?:fn:)?matches\s*\(""")  # of XPath 2
_SLASHED = re.compile(r"/(.*?)/([a-zA-Z]*)")


def add_content(draft: Draft, settings: Settings) -> None:
    watch = draft.watch
    filters = _to_text(draft, settings)
    if watch.trim_text_whitespace and not settings.ignore_whitespace:
        filters.append("striplines")
    if watch.extract_lines_containing:
        filters.append({"grep": _any_of([("i", _escaped(entry)) for entry in watch.extract_lines_containing])})
    ignored = [_parts_of(entry) for entry in watch.ignore_text]
    lines = [_any_of([parts]) for parts in ignored if not _spans_lines(*parts)]
    passages = [_with_its_lines(*parts) for parts in ignored if _spans_lines(*parts)]
    if watch.extract_text:  # ignoring comes first there, while the lines are whole
        filters += [{"re.sub": pattern} for pattern in passages] + [{"grepi": pattern} for pattern in lines]
        filters.append({"re.findall": _extraction(watch.extract_text)})
        lines = passages = []
    if watch.remove_duplicate_lines:
        filters.append("remove-duplicate-lines")
    if watch.sort_text_alphabetically:
        filters.append("sort")
    draft.set(
        filters=filters,
        ignore_lines=lines,
        ignore_text=passages,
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
    watch = draft.watch
    kind = watch.format
    programs = [entry for entry in watch.include_filters if entry.startswith(_FOR_JSON)]
    selectors = [entry for entry in watch.include_filters if entry not in programs]
    if programs or kind == "json":
        for selector in selectors:
            draft.lose(f"the selector {selector!r}, which does not fit JSON")
        # The order of keys played no part, and older versions stored them sorted.
        return [*_jq(draft, programs), {"format-json": {"sort_keys": True}}]
    if kind in ("pdf", "text") and selectors:
        draft.lose("its selectors, which need markup")
    if kind == "pdf":
        return ["pdf2text"]
    if kind == "text":
        return []
    selection = _selection(draft, selectors, watch.subtractive_selectors, kind)
    if watch.url.startswith("source:"):
        return selection
    if kind in ("feed", "xml"):
        by_line = watch.extract_text or watch.extract_lines_containing or watch.sort_text_alphabetically
        if kind == "feed" and not (selectors or by_line or watch.remove_duplicate_lines):
            return ["feed"]
        return [*(selection or ["format-xml"]), {"html2text": "re"}]
    return [*selection, {"html2text": {"method": "inscriptis", "ignore_links": not settings.render_anchor_tag_content}}]


def _jq(draft: Draft, entries: list[str]) -> list[Any]:
    programs = []
    for entry in entries:
        kind, _, program = entry.partition(":")
        try:
            if kind == "json":
                programs.append(jsonpath.as_jq(program))
            elif _REACHES_OUT.search(program):
                draft.lose(f"the filter {entry!r}, which reads the environment or files", vital=True)
            else:
                programs.append(program.strip())
        except ValueError:
            draft.lose(f"the filter {entry!r}; write it as a jq filter", vital=True)
    if len(programs) > 1:
        programs = [", ".join(f"({program})" for program in programs)]
    return [{"jq": {"query": program, "embedded": True}} for program in programs]


def _selection(draft: Draft, wanted: list[str], unwanted: list[str], kind: str) -> list[Any]:
    """Each entry is applied to the whole page, and the results are joined."""
    if not (wanted or unwanted):
        return []
    wanted = wanted or [":root"]
    if any(map(_XPATH.match, wanted + unwanted)):
        path = " | ".join(filter(None, (_xpath(draft, each, kind) for each in wanted)))
        exclude = " | ".join(filter(None, (_xpath(draft, each, kind) for each in unwanted)))
        if not path:
            return []
        if exclude:
            return [{"xpath": {"path": path, "exclude": exclude}}]
        return [{"xpath": path}]
    if unwanted:
        return [{"css": {"selector": ", ".join(wanted), "exclude": ", ".join(unwanted)}}]
    return [{"css": ", ".join(wanted)}]


def _xpath(draft: Draft, entry: str, kind: str) -> str:
    match = _XPATH.match(entry)
    if match:
        return _MATCHES.sub(lambda found: found["literal"] or "re:test(", entry[match.end() :].strip())
    from webfresh.extract.selectors import Unsupported
    from webfresh.extract.xpath import css_to_xpath

    try:
        return css_to_xpath(entry, "xml" if kind in ("feed", "xml") else "html").replace(
            "descendant-or-self::", "//", 1
        )
    except (Unsupported, RecursionError):
        draft.lose(f"the selector {entry!r}, beside XPath", vital=True)
        return ""


def _extraction(entries: list[str]) -> Any:
    """A line for each match: its groups if it has any, else all of it."""
    patterns = list(map(_parts_of, entries))
    if not any(_groups_in(pattern) for _, pattern in patterns):
        return _any_of(patterns)
    grouped = []
    for flags, pattern in patterns:
        if not _groups_in(pattern):
            pattern = f"({pattern})"
        grouped.append((flags, pattern))
    joined = _any_of(grouped)
    return {"pattern": joined, "repl": "".join(f"\\{number + 1}" for number in range(_groups_in(joined)))}


def add_alerts(draft: Draft, newest_text: Callable[[], str], *, has_model: bool) -> None:
    watch = draft.watch
    if watch.processor == "restock_diff":
        needed = _of_restock(draft)
    else:
        needed = _of_text(draft, newest_text)
    if watch.llm_backend_profile and has_model:
        if watch.llm_intent.strip():
            needed.append({"about": watch.llm_intent})
        if watch.llm_change_summary:
            draft.set(summarize=True)
            draft.lose("the wording of its AI summary; it gets webfresh's")
    elif watch.llm_backend_profile and (watch.llm_intent or watch.llm_change_summary):
        draft.lose(f"its AI rule {watch.llm_intent or watch.llm_change_summary!r}, as the config has no `model`")
    if len(needed) > 1:
        draft.set(alert_if={"all": needed})
    elif needed:
        draft.set(alert_if=needed[0])


def _of_restock(draft: Draft) -> list[Condition]:
    rules = draft.watch.restock_settings or Restock()
    moves: Condition = {}
    limits: Condition = {}
    if rules.in_stock_processing != "off":
        moves["added"] = _IN_STOCK
    if rules.in_stock_processing == "all_changes":
        moves["removed"] = _IN_STOCK
    if rules.follow_price_changes:
        moves["changed_by"] = f"{_plain(rules.price_change_threshold_percent)}%"
        limits = {"below": _plain(rules.price_change_min), "above": _plain(rules.price_change_max)}
    if not moves:
        draft.keys["notify"] = []
    return list(filter(None, (moves, {name: value for name, value in limits.items() if value})))


def _of_text(draft: Draft, newest_text: Callable[[], str]) -> list[Condition]:
    watch = draft.watch
    lists = (("present", watch.trigger_text), ("absent", watch.text_should_not_be_present))
    needed = [{key: _any_of(list(map(_parts_of, entries)))} for key, entries in lists if entries]
    if watch.check_unique_lines:
        draft.lose("only lines that were never seen count; the nearest thing is compared_versions")
    rules = [rule for rule in watch.conditions if rule.value and "None" not in (rule.field, rule.operator, rule.value)]
    found = [_condition(rule, newest_text) for rule in rules]
    if watch.conditions_match_logic == "ANY" and len(found) > 1:
        merged = _either(found)
        if merged:
            needed.append(merged)
        found = [merged] * len(found)  # with one of them missing, the others would hold back too much
    else:
        needed += filter(None, found)
    for rule, condition in zip(rules, found, strict=True):
        if not condition:
            draft.lose(f"the condition {rule.field} {rule.operator} {rule.value}, so it may alert more often")
    return needed


def _condition(rule: Rule, newest_text: Callable[[], str]) -> Condition:
    """Empty if there is none like it."""
    value = str(rule.value)
    if rule.field == "page_filtered_text":
        known: dict[str, Condition] = {
            "in": {"present": _escaped(value)},
            "!in": {"absent": _escaped(value)},
            "contains_regex": {"present": f"(?i:{value})"},
            "!contains_regex": {"absent": f"(?i:{value})"},
            "starts_with": {"present": rf"\A\s*(?i:{_escaped(value.strip())})"},
            "ends_with": {"present": rf"(?i:{_escaped(value.strip())})\s*\Z"},
        }
        return known.get(rule.operator, {})
    is_limit = rule.field == "extracted_number" and rule.operator in _LIMITS
    # The peer takes the first figure of any text. Here a limit needs a text with one.
    if is_limit and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value.strip()) and _figures(newest_text()) <= 1:
        key, margin = _LIMITS[rule.operator]
        return {key: _plain(round(float(value) + margin, 9))}
    return {}


def _either(conditions: list[Condition]) -> Condition:
    merged: Condition = {}
    for condition in conditions:
        if not condition or merged.keys() & condition.keys() - {"present"}:
            return {}
        for key, value in condition.items():
            if key in merged:
                value = f"{merged[key]}|{value}"
            merged[key] = value
    return merged


def _figures(text: str) -> int:
    return len(re.findall(r"[0-9][0-9.,]*", text))


def _plain(number: float) -> float:
    if float(number).is_integer():
        return int(number)
    return number


def _escaped(text: str) -> str:
    """Unlike re.escape, it leaves spaces and hyphens readable."""
    return re.sub(r"[\\.^$*+?()[\]{}|]", r"\\\g<0>", text)


def _parts_of(entry: str) -> tuple[str, str]:
    """The flags and the pattern of a text rule's entry, which is plain words or `/pattern/flags`."""
    match = _SLASHED.fullmatch(entry)
    if match:
        return match[2] or "i", match[1]
    return "i", _escaped(entry)


def _spans_lines(flags: str, pattern: str) -> bool:
    return "s" in flags or "\\n" in pattern


def _with_its_lines(flags: str, pattern: str) -> str:
    """Ignored text takes with it each line that it touches."""
    return rf"(?{flags})(?m:^)[^\n]*?(?:{pattern})(?:(?<=\n)|[^\n]*)"


def _any_of(patterns: Sequence[tuple[str, str]]) -> str:
    if len({flags for flags, _ in patterns}) == 1:
        return f"(?{patterns[0][0]})" + "|".join(pattern for _, pattern in patterns)
    return "|".join(f"(?{flags}:{pattern})" for flags, pattern in patterns)


def _groups_in(pattern: str) -> int:
    try:
        return re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError):
        return 0  # the job reader says what is wrong with it
