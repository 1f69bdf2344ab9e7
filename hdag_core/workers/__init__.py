"""Processes for other libraries' long steps, which only the end of a process can stop."""
