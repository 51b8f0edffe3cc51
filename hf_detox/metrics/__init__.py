"""The judges, and EMT, TP, J and generation quality as evaluate modules."""
