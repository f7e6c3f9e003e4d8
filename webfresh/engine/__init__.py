"""Takes jobs through the stages: schedule, fetch, process, decide and commit, deliver."""
