"""What `hf-detox publish` uploads."""
