"""Training data: finding labelled footage and crops, and making examples of them."""
