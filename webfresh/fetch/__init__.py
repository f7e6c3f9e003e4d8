"""Gets a job's body: over HTTP, from a browser, from a command or from a local file."""
