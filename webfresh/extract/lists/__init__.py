"""The entries of list pages and JSON documents."""
