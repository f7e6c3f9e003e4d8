"""History in SQLite. Only the thread that dispatches a run touches it."""
