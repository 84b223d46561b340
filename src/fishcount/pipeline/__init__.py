"""One deployment in, one box table out: `chunks` analyses a minute of video, and `assemble` joins the minutes."""
