"""Footage: finding files, grouping them into deployments, and decoding frames with their true times."""
