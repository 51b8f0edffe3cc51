"""Toxicity scores and spans."""
