"""The channels under `report:`, by name."""

from webfresh.util.registry import Registry

_MODULES = {
    "mail": "email",
    "webhooks": "webhook slack mattermost teams",
    "commands": "run_command shell",
    "services": "apprise telegram discord pushover pushbullet prowl mailgun",
    "push": "ntfy gotify matrix ifttt",
}
BUILT_IN = Registry(__name__, _MODULES, lambda name: name.title().replace("_", ""))
find = BUILT_IN.find
