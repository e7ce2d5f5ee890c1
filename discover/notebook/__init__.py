"""The notebook's own method, kept apart so that nobody uses it by mistake: it fits anything."""
