"""The entries of feeds and sitemaps, and what is remembered of any entry."""
