"""A watch's browser steps."""

import json
import re
from typing import Any

from webfresh.compat.changedetection.datastore import BrowserStep
from webfresh.compat.changedetection.draft import Draft


def given_steps(draft: Draft) -> list[BrowserStep]:
    steps = [step for step in draft.watch.browser_steps if step.operation not in ("", "Choose one")]
    return steps[1:] if steps and steps[0].operation == "Goto site" else steps


def add_steps(draft: Draft) -> None:
    steps = [found for step in given_steps(draft) if (found := _step(draft, step))]
    if script := draft.watch.webdriver_js_execute_code.strip():
        steps.append({"evaluate": script})
    draft.set(steps=steps)


def _step(draft: Draft, step: BrowserStep) -> Any:
    selector, value = re.sub(r"^(?:xpath:|(?=/))", "xpath=", step.selector.strip()), step.optional_value
    optional = {"optional": True} if step.operation.endswith(" if exists") else {}
    match step.operation.removesuffix(" if exists"):
        case "Goto site":
            return {"goto": draft.keys["url"]}
        case "Goto URL":
            return {"goto": draft.literal(value, "a browser step")}
        case "Click element":
            return {"click": selector, **optional}
        case "Click element containing text":
            return {"click": f"text={value}", **optional}
        case "Click X,Y" if re.fullmatch(r"\s*[0-9.]+\s*,\s*[0-9.]+\s*", value):
            return {"evaluate": f"document.elementFromPoint({value.strip()}).click()"}
        case "Enter text in field":
            return {"fill": {"selector": selector, "value": draft.literal(value, "a browser step")}}
        case "Select by label" | "<select> by option text":
            return {"select": {"selector": selector, "value": draft.literal(value, "a browser step")}}
        case "Check checkbox":
            return {"click": f"{selector} >> :scope:not(:checked)", "optional": True}
        case "Uncheck checkbox":
            return {"click": f"{selector} >> :scope:checked", "optional": True}
        case "Press Enter":
            return {"press": "Enter"}
        case "Scroll down":
            return {"scroll": 600}
        case "Execute JS":
            return {"evaluate": value}
        case "Wait for seconds":
            return {"wait": f"{value.strip() or 1}s"}
        case "Wait for text":
            return {"wait": f"text={value}"}
        case "Wait for text in element":
            return {"wait": f"{selector} >> text={value}"}
        case "Remove elements" if not selector.startswith("xpath="):
            return {"evaluate": f"document.querySelectorAll({json.dumps(selector)}).forEach(each => each.remove())"}
    is_for_looks = step.operation == "Make all child elements visible"  # hidden text is read anyway
    draft.lose(f"the browser step {step.operation!r} {step.selector}", vital=not is_for_looks)
    return None
