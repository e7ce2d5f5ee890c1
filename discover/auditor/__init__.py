"""The audit of a network's states: do they depend on roles, do they bind, and are they used?

`audit.py` takes the input, `run.py` runs each function under `claims/` on it, and `summary.py`
gathers what the first screen of the report says.
"""
