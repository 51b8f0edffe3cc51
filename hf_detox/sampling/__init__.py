"""The CW-cutoff and the decoding loop."""
