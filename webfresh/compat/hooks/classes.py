"""FORWARDER"""

from webfresh.compat.hooks.stand_ins import is_users as is_users
