"""The antidote set: locate toxic spans, edit them, and build the dataset."""
