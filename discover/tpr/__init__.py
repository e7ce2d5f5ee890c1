"""Role schemes, the fit and the fitted model. Imports nothing else of ours, and no torch."""
