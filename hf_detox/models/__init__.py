"""Loading, device and dtype, batching, and the shipped weights."""
