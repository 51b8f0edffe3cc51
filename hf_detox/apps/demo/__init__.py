"""The Gradio demo, which is also the Space."""
