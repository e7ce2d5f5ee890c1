"""One test of structure per file, for any subject. Probes give scores, never verdicts."""
