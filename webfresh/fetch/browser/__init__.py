"""Draws JavaScript pages with Playwright."""
