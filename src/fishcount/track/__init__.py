"""From boxes to tracks: `tracker` goes frame by frame, `link` joins its pieces, and `tidy` keeps the credible ones."""
