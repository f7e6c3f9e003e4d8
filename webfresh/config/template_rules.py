"""The rules for a channel's templates."""

import re
from collections.abc import Mapping
from typing import Any

from webfresh.config.nodes import Node
from webfresh.config.reader import Reader, Rule, text
from webfresh.notify.templates import SAMPLE, Template, TemplateError, template_fields

_VARIABLE = re.compile(r"\$?\$\{[A-Za-z_]\w*\}")


def _template(reader: Reader, node: Node, fields: Mapping[str, Any]) -> Any:
    constants: dict[str, str] = {}

    def constant(match: re.Match[str]) -> str:
        constants[name := f"_{len(constants)}"] = reader.expand(match[0])
        return f"{{{{ {name} }}}}"

    try:
        return Template(_VARIABLE.sub(constant, text(node)), node.where, fields, constants)
    except TemplateError as error:
        first_line = "".join(node.source.lines[node.line - 1 : node.line])
        is_block = re.search(r":\s+\|[-+0-9]*\s*(#.*)?$", first_line)
        return reader.complain(Node(None, node.source, node.line + error.line * bool(is_block)), str(error))


def _for_request(reader: Reader, node: Node) -> Any:
    from webfresh.notify.webhooks import request_fields

    return _template(reader, node, request_fields([SAMPLE], "A subject", "A text"))


def _headers(reader: Reader, node: Node) -> dict[str, Template]:
    before = len(reader.problems)
    valid = reader.roles["headers"](reader, node)  # this notes the secrets too
    entries = reader.entries(node, normalise=False) if len(reader.problems) == before else ()
    return {name.title(): _for_request(reader, value) for name, _, value in entries if name.title() in valid}


ROLES: dict[str, Rule] = {
    "template": lambda reader, node: _template(reader, node, template_fields(SAMPLE)),
    "body_template": _for_request,
    "header_templates": _headers,
}
