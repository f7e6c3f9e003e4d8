"""Between a job's keys and the fields of its form."""

import json
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from werkzeug.datastructures import MultiDict

from webfresh.api.adding import as_url
from webfresh.api.settings import difference
from webfresh.config.editing import Keys, dump
from webfresh.errors import ConfigError

Fields = dict[str, Any]
CONDITIONS = {
    "": "anything changes",
    "below": "it changes, and the price or number is below",
    "above": "it changes, and the price or number is above",
    "changed_by": "the price or number moves by",
    "added": "added text matches",
    "removed": "removed text matches",
    "present": "it changes, and the text matches",
    "absent": "it changes, and the text does not match",
}


class Origin(Struct):
    """The job that a form was made from. The form carries it, since the job may change or go meanwhile."""

    keys: Keys
    name: str
    index: int
    newest_row: int  # of all jobs


def fields_of(keys: Keys) -> Fields:
    """`condition` is None if the job's is more than the form can say."""
    conditions = keys.get("alert_if", {"": ""})
    condition = None
    value = ""
    if len(conditions) == 1 and conditions.keys() <= CONDITIONS.keys():
        ((condition, value),) = conditions.items()
    return {
        "url": _line(keys.get("url", "")),
        "name": _line(keys.get("name", "")),
        "tags": ", ".join(_labels(keys.get("tags", ""))),
        "every": _line(keys.get("every", "")),
        "condition": condition,
        "value": re.sub(r"[\r\n]", "", str(value)),  # as a browser has it in a field of one line
        "notify": sorted(_labels(keys.get("notify", ""))),
    }


def typed(form: "MultiDict[str, str]") -> Fields:
    return {
        "url": _line(form.get("url", "")),
        "name": _line(form.get("name", "")),
        "tags": ", ".join(_labels(form.get("tags", ""))),
        "every": _line(form.get("every", "")),
        "condition": form.get("condition"),
        "value": form.get("value", ""),
        "notify": sorted(form.getlist("notify")),
    }


def has_field(name: str, fields: Fields) -> bool:
    if name == "alert_if":
        return fields["condition"] is not None
    return name in _keys(fields)


def as_yaml(keys: Keys) -> str:
    if not keys:
        return ""
    return dump(keys)


def typed_yaml(form: "MultiDict[str, str]") -> str:
    return form.get("yaml", "").replace("\r\n", "\n")


def changes(base: Keys, form: "MultiDict[str, str]", read_yaml: Callable[[str], Keys]) -> Keys:
    """What was altered in the fields and in the YAML box. All else stays as it is written."""
    before = _keys(fields_of(base))
    in_fields = {name: value or None for name, value in _keys(typed(form)).items() if value != before[name]}
    if "condition" not in form:  # the job's is more than the form can say
        in_fields.pop("alert_if", None)
    if in_fields.get("url"):
        in_fields["url"] = as_url(form["url"])
    in_box = {}
    if "yaml" in form and typed_yaml(form) != as_yaml(base):
        in_box = difference(base, read_yaml(typed_yaml(form)))
    for name in sorted(in_fields.keys() & in_box.keys()):
        if in_fields[name] != in_box[name]:
            raise ConfigError(f"{name} is changed both in its field and in the YAML; make the two agree")
    return in_fields | in_box


def _keys(fields: Fields) -> Keys:
    return {
        "url": fields["url"],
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
