"""The verdict rule, the results format and the pytest plugin. No torch."""
