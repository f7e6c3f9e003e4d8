"""Which entries are news."""
