"""Between a job's keys and the fields of the forms."""

import re
from typing import Any

from werkzeug.datastructures import MultiDict

from webfresh.api.samples import Choice
from webfresh.config.editing import Keys
from webfresh.model.job import Job

CONDITIONS = {
    "": "anything changes",
    "below": "the price or number falls below",
    "above": "the price or number rises above",
    "changed_by": "the price or number moves by",
    "added": "added text matches",
    "removed": "removed text matches",
    "present": "the text matches",
    "absent": "the text does not match",
}


def fields_of(keys: Keys) -> dict[str, Any]:
    """`condition` is None if the job's is more than the form can say."""
    conditions = list(keys.get("alert_if", {"": ""}).items())
    condition, value = conditions[0] if len(conditions) == 1 and conditions[0][0] in CONDITIONS else (None, "")
    return {
        "name": _line(keys.get("name", "")),
        "tags": ", ".join(_labels(keys.get("tags", ""))),
        "every": _line(keys.get("every", "")),
        "condition": condition,
        "value": re.sub(r"[\r\n]", "", str(value)),  # as a browser has it in a field of one line
        "notify": sorted(_labels(keys.get("notify", ""))),
    }


def typed(form: "MultiDict[str, str]") -> dict[str, Any]:
    condition = form.get("condition")
    return {
        "name": _line(form.get("name", "")),
        "tags": ", ".join(_labels(form.get("tags", ""))),
        "every": _line(form.get("every", "")),
        "condition": condition,
        "value": form.get("value", "") if condition else "",
        "notify": sorted(form.getlist("notify")),
    }


def changes(old: dict[str, Any], new: dict[str, Any]) -> Keys:
    """Only for the fields that were altered, so that the others stay as they are written."""
    before, after = _keys(old), _keys(new)
    return {name: value or None for name, value in after.items() if value != before[name]}


def choice_of(job: Job) -> Choice | None:
    """The picker's state for the job's filters; None if they are more than it can say."""
    calls = job.comparison.filters
    options = calls[0].options if calls[1:] else {}
    is_simple = calls and [call.name for call in calls[:-1]] in ([], ["css"]) and not calls[-1].options
    if not is_simple or options.keys() - {"selector", "exclude"}:
        return None
    only = [each for each in [options.get("selector")] if each not in (None, "html")]
    return Choice(calls[-1].name, only, list(filter(None, [options.get("exclude")])))


def _keys(fields: dict[str, Any]) -> Keys:
    value = fields["value"]
    number = re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]{1,6})?", value) if fields["condition"] in ("below", "above") else None
    value = value if not number else float(value) if number[1] else int(value)
    return {name: fields[name] for name in ("name", "every", "notify")} | {
        "tags": _labels(fields["tags"]),
        "alert_if": {fields["condition"]: value} if fields["condition"] else None,
    }


def _line(value: object) -> str:
    return " ".join(str(value).split())


def _labels(value: Any) -> list[str]:
    labels = value if isinstance(value, list) else str(value).split(",")
    return [_line(label) for label in labels if label is not None and _line(label)]
