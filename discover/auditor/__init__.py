"""The audit: a list of claims over analyses, for somebody else's network."""
