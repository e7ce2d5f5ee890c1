"""Language models: their sentences and tokens as a TPR sees them, and their audit."""
