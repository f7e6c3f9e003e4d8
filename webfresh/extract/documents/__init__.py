"""PDF, office and CSV files as Markdown."""
