"""A run: which jobs are due, in which pool and when each is checked, and what follows."""
