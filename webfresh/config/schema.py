"""The job file's JSON Schema, for editors, from the same types that check it."""

import types
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Union

import msgspec

from webfresh import filters
from webfresh.compare import diff
from webfresh.config import keys
from webfresh.config.calls import STEPS, differ_options, filter_options
from webfresh.config.reader import Field, fields_of
from webfresh.config.rules import ENGINES
from webfresh.model.values import Count, Positive, Role

Schema = dict[str, Any]

# Text stays as typed, so what an editor takes for a number or a flag is good text too.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_NULL: Schema = {"type": "null"}


def job_file_schema() -> Schema:
    properties = {name: _schema(field.type) for name, (_, field) in keys.job_keys().items()}
    properties |= {alias: properties[name] for alias, name in keys.ALIASES.items()}
    required = [{"required": [name]} for name in ("url", "uri", "navigate", "command")]
    job = {"allOf": [{"$ref": "#/definitions/keys"}, {"anyOf": required}]}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "webfresh jobs",
        "anyOf": [_NULL, *_one_or_list({"anyOf": [{"type": "string"}, {"$ref": "#/definitions/job"}]})["anyOf"]],
        "definitions": {
            "job": job,
            "keys": _object(properties),
            "filters": _one_or_list({"anyOf": [{"type": "string"}, _named(_filters())]}),
        },
    }


def _filters() -> dict[str, Schema]:
    found = {name: _options(filter_options(filters.find(name))) for name in filters.BUILT_IN}
    return {
        spelling: schema
        for name, schema in found.items()
        for spelling in (name, name.replace("_", "-"), name.replace("re_", "re."))
    }


def _named(choices: dict[str, Schema]) -> Schema:
    """Other names are allowed, since hooks add their own."""
    return {"type": "object", "properties": choices, "maxProperties": 1}


def _object(properties: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "patternProperties": {"^_": {}}, "additionalProperties": False}


def _one_or_list(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": {"anyOf": [item, _NULL]}}]}


def _options(fields: Mapping[str, Field]) -> Schema:
    short = [_schema(field.type) for field in fields.values() if field.short]
    return {"anyOf": [_NULL, *short, _object({name: _schema(field.type) for name, field in fields.items()})]}


def _differ() -> Schema:
    differs = {name: differ_options(diff.find(name)) for name in diff.BUILT_IN}
    choice = {"enum": list(differs)}
    named = {name: _options(fields) for name, fields in differs.items()}
    return {"anyOf": [choice, _object(named), _object({"name": choice} | _options_of_any(differs))]}


def _step() -> Schema:
    named = {kind: _options(fields) for kind, fields in STEPS.items()}
    return {"anyOf": [{"enum": list(STEPS)}, _object(_options_of_any(STEPS) | named)]}


def _options_of_any(kinds: Mapping[str, Mapping[str, Field]]) -> dict[str, Schema]:
    return {name: _schema(field.type) for fields in kinds.values() for name, field in fields.items()}


def _role(name: str) -> Schema:
    """A role that is not named here takes text."""
    if name == "differ":
        return _differ()
    if name == "steps":
        return _one_or_list(_step())
    known: dict[str, Schema] = {
        "each": {"anyOf": [{"type": "boolean"}, {"$ref": "#/definitions/keys"}]},
        "auth": {"type": ["string", "object"]},
        "conditions": {"type": ["object", "array"]},
        "filters": {"$ref": "#/definitions/filters"},
        "use_browser": {"enum": [True, False, *ENGINES]},
        "engine": {"enum": list(ENGINES)},
        **{name: {"type": "object", "additionalProperties": _TEXT} for name in ("headers", "cookies")},
        **{name: {"type": ["string", "object", "array"]} for name in ("data", "query")},
        **{name: _one_or_list(_TEXT) for name in ("labels", "status_codes", "rule_names", "switches", "default_args")},
    }
    return known.get(name, _TEXT)


def _schema(kind: Any) -> Schema:
    origin = typing.get_origin(kind)
    parts = typing.get_args(kind)
    if kind in (Count, Positive):
        return _schema(int)
    if origin is Annotated and isinstance(parts[1], Role):
        return _role(parts[1].name)
    if origin is Annotated:
        return _TEXT
    if origin in (Union, types.UnionType):
        return _schema(parts[0])
    if origin is Literal:
        return {"enum": [True if part == "true" else part for part in parts]}
    if origin is tuple:
        return _one_or_list(_schema(parts[0]))
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(parts[1])}
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return _options(fields_of(kind))
    simple: dict[Any, Schema] = {
        str: _TEXT,
        bool: {"type": "boolean"},
        int: {"type": "integer"},
        float: {"type": "number"},
    }
    return simple.get(kind, {})
