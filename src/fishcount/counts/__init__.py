"""From corrected tracks to numbers: abundance, passage, and all the counts of one deployment."""
