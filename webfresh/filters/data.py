"""Filters on JSON and CSV."""

from decimal import Decimal
from typing import Annotated, Any

from webfresh.extract.json_data import load_json as load_json  # FORWARDER
from webfresh.extract.json_data import run_query, without_lone_surrogates
from webfresh.extract.json_data import valid_query as valid_query  # FORWARDER
from webfresh.model.values import Count, Parsed
from webfresh.util import jsontext


def format_json(text: str, indentation: Count = 4, *, sort_keys: bool = False) -> str:
    return jsontext.write(load_json(text, jsontext.read_all), indent=min(indentation, 16), sort_keys=sort_keys)


def jsontoyaml(text: str, indentation: Count = 2) -> str:
    import yaml

    dumper: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
    dumper.add_representer(Decimal, lambda self, number: self.represent_scalar("tag:yaml.org,2002:float", str(number)))
    values = load_json(without_lone_surrogates(text), jsontext.read_all)
    return yaml.dump_all(values, Dumper=dumper, indent=indentation, allow_unicode=True, width=10**9)


def jq(text: str, query: Annotated[str, Parsed(valid_query)]) -> str:
    return jsontext.write(run_query(text, query))
