"""The files, history and hooks of other tools."""
