"""Teaching species: a new head over the embeddings of a trained identifier."""
