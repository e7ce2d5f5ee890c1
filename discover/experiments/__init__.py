"""One measurement per file: networks in, named numbers out. No verdicts."""
