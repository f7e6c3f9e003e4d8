"""The channels under `report:`, by name."""

import importlib

from webfresh.notify.channel import Section

_MODULES = {
    "mail": "email",
    "webhooks": "webhook slack mattermost",
    "commands": "run_command shell",
    "services": "apprise telegram discord ntfy gotify matrix pushover pushbullet prowl mailgun ifttt",
}
BUILT_IN = {name: module for module, names in _MODULES.items() for name in names.split()}


def find(name: str) -> type[Section] | None:
    if name not in BUILT_IN:
        return None
    module = importlib.import_module(f"{__name__}.{BUILT_IN[name]}")
    section: type[Section] = getattr(module, name.title().replace("_", ""))
    return section
