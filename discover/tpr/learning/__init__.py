"""Learn roles from states: a search over features of a symbol's context, by exact fits."""
