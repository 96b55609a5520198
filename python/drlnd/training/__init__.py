"""Training, evaluating and keeping runs."""
