"""FORWARDER"""

from webfresh.compat.hooks.stand_ins import collecting as collecting
