"""A survey: the folder on disk, the batch that fills it, a person's corrections, and the tables."""
