"""Analyses of any subject's states. They give scores, and never verdicts."""
