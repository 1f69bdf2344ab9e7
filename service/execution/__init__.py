"""Where a request's work runs, whether it may start, and when it has to stop."""
