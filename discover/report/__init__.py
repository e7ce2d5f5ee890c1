"""Turn results into pages, figures and exports. This computes no verdict, and fits nothing."""
