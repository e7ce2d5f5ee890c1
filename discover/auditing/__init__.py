"""The audit of other people's states: split, measure, weigh."""
