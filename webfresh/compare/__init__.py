"""From a body to what changed: baselines, conditions, diffs, summaries and ignore rules."""
