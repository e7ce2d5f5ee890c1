"""The verdict rule, evidence, and typed results with their format. No pytest, and no torch."""
