"""The audit: a list of claims over probes, for somebody else's network."""
