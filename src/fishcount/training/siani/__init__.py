"""Training the SIANI classifiers, and tuning the classic detectors."""
