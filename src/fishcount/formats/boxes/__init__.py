"""Formats of boxes: one module for each."""
