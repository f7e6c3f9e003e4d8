"""When a watch alerts: its triggers, conditions and restock settings, as `alert_if`."""

import re
from collections.abc import Callable
from typing import Any

from webfresh.compat.changedetection.datastore import Restock, Rule
from webfresh.compat.changedetection.draft import Draft
from webfresh.compat.changedetection.patterns import any_of, escaped, parts_of

Condition = dict[str, Any]  # it is met if any of its keys is

_IN_STOCK = "InStock|InStoreOnly|LimitedAvailability|OnlineOnly|PreSale"
_LIMITS = {"<": ("below", 0), "<=": ("below", 0.001), ">": ("above", 0), ">=": ("above", -0.001)}


def add_alerts(draft: Draft, newest_text: Callable[[], str], *, has_model: bool) -> None:
    watch = draft.watch
    needed = _of_restock(draft) if watch.processor == "restock_diff" else _of_text(draft, newest_text)
    if watch.llm_backend_profile and has_model:
        needed += [{"about": watch.llm_intent}] * bool(watch.llm_intent.strip())
        draft.set(summarize=bool(watch.llm_change_summary))
        if watch.llm_change_summary:
            draft.lose("the wording of its AI summary; it gets webfresh's")
    elif watch.llm_backend_profile and (watch.llm_intent or watch.llm_change_summary):
        draft.lose(f"its AI rule {watch.llm_intent or watch.llm_change_summary!r}, as the config has no `model`")
    if needed:
        draft.set(alert_if={"all": needed} if needed[1:] else needed[0])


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
    needed = [{key: any_of(list(map(parts_of, entries)))} for key, entries in lists if entries]
    if watch.check_unique_lines:
        draft.lose("only lines that were never seen count; the nearest thing is compared_versions")
    rules = [rule for rule in watch.conditions if "None" not in (rule.field, rule.operator)]
    found = [_condition(rule, newest_text) for rule in rules]
    if watch.conditions_match_logic == "ANY" and found[1:]:
        merged = _either(found)
        needed += [merged] * bool(merged)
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
            "in": {"present": escaped(value)},
            "!in": {"absent": escaped(value)},
            "contains_regex": {"present": f"(?i:{value})"},
            "!contains_regex": {"absent": f"(?i:{value})"},
            "starts_with": {"present": rf"\A\W*(?i:{escaped(value.strip())})"},  # after any Markdown
            "ends_with": {"present": rf"(?i:{escaped(value.strip())})\W*\Z"},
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
            merged[key] = f"{merged[key]}|{value}" if key in merged else value
    return merged


def _figures(text: str) -> int:
    return len(re.findall(r"[0-9][0-9.,]*", text))


def _plain(number: float) -> float:
    return int(number) if float(number).is_integer() else number
