"""Between a job's keys and the fields of the forms."""

import json
import re
from typing import Any

from werkzeug.datastructures import MultiDict

from webfresh.config.editing import Keys

Fields = dict[str, Any]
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


def fields_of(keys: Keys) -> Fields:
    """`condition` is None if the job's is more than the form can say."""
    conditions = keys.get("alert_if", {"": ""})
    condition = None
    value = ""
    if len(conditions) == 1 and conditions.keys() <= CONDITIONS.keys():
        ((condition, value),) = conditions.items()
    return {
        "name": _line(keys.get("name", "")),
        "tags": ", ".join(_labels(keys.get("tags", ""))),
        "every": _line(keys.get("every", "")),
        "condition": condition,
        "value": re.sub(r"[\r\n]", "", str(value)),  # as a browser has it in a field of one line
        "notify": sorted(_labels(keys.get("notify", ""))),
    }


def typed(form: "MultiDict[str, str]") -> Fields:
    return {
        "name": _line(form.get("name", "")),
        "tags": ", ".join(_labels(form.get("tags", ""))),
        "every": _line(form.get("every", "")),
        "condition": form.get("condition"),
        "value": form.get("value", ""),
        "notify": sorted(form.getlist("notify")),
    }


def changes(old: Fields, new: Fields) -> Keys:
    """Only for the fields that were altered, so that the others stay as they are written."""
    before = _keys(old)
    return {name: value or None for name, value in _keys(new).items() if value != before[name]}


def _keys(fields: Fields) -> Keys:
    return {
        "name": fields["name"],
        "every": fields["every"],
        "notify": fields["notify"],
        "tags": _labels(fields["tags"]),
        "alert_if": _condition(fields["condition"], fields["value"]),
    }


def _condition(name: str | None, value: str) -> Keys | None:
    if not name:
        return None
    if name in ("below", "above") and re.fullmatch(r"-?(0|[1-9][0-9]{0,11})(\.[0-9]{1,6})?", value):
        return {name: json.loads(value)}  # so that the file has it without quotes
    return {name: value}


def _line(value: object) -> str:
    return " ".join(str(value).split())


def _labels(value: Any) -> list[str]:
    if not isinstance(value, list):
        value = str(value).split(",")
    return [_line(label) for label in value if label is not None and _line(label)]
