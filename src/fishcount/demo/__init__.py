"""A drawn reef clip, for trying fishcount with no footage at hand."""
