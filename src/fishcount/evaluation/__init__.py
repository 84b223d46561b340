"""Scoring a survey against labelled boxes or manual counts."""
