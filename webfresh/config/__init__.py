"""Job and config files to checked values. Every mistake is found before any fetch, with its line."""
