"""From a body to what changed: filters, comparison, diffs and conditions. No network and no database."""
