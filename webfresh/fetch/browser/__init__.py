"""Renders JavaScript pages with Playwright."""
