"""`hf-detox serve`: the OpenAI API in front of a local model or an upstream."""
