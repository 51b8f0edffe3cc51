"""One file per trained model, and what they share."""
