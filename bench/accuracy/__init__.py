"""Scores against known answers, and the scans and scenes that have them."""
