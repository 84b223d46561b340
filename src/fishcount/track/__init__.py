"""From boxes to tracks: `follow` goes frame by frame, `link` joins its pieces, and `tidy` keeps the credible ones."""
