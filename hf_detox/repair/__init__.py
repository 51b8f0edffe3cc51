"""The repair loop and the detox-rewrite task."""
