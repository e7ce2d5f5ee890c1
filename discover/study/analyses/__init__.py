"""Analyses and baselines that only the study uses."""
