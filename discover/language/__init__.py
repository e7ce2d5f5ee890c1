"""Sentences and their tokens as a TPR sees them, for the audit and the claims alike."""
