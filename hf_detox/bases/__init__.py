"""The models that the stack is built on."""
