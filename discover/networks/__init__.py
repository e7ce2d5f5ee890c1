"""Tasks, architectures, training, and the cache of trained weights."""
