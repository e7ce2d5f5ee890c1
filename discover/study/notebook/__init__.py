"""The notebook's own method, as it is written there."""
