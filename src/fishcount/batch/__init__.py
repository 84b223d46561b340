"""Counting many deployments: what to count, sharing the work among processes, and what became of each video."""
