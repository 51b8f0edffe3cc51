"""The detox-stack task."""
