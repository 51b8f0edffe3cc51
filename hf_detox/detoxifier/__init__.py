"""MAAD's Detoxifier: its prompt format and copy-and-correct decoding."""
