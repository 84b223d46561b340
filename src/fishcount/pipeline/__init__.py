"""One deployment in, one analysis out: `chunks`, `apart` and `given` each analyse a part, and `assemble` joins them."""
