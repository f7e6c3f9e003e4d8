"""The entries of feeds and sitemaps."""
