"""Similarity, fluency, and the one ranker of candidates."""
