"""Feeds, list pages and sitemaps as entries, and which of those are news."""

FILTERS = ("feed", "items")  # those that give entries, each in the module of its name
