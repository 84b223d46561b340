"""Formats of counts: one module for each."""
