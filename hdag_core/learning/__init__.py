"""Training, models and their evaluation."""
