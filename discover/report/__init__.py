"""Results in, figures and HTML out. Computes no verdict, and knows nothing of TPRs."""
