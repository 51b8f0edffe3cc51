"""Sentences, protected regions and edits. No models."""
