"""From a claim's scores to its verdict, and the results as `verdicts.json` stores them.

`evidence.py` records a case, `rule.py` decides it, and `results.py` sums up a claim's cases.
A *look* is an interim analysis, and an *ideal* a positive control.
"""
