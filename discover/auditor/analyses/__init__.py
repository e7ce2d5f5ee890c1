"""One test of structure per file, for any subject. Analyses give scores, never verdicts."""
