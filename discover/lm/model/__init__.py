"""Load a Hugging Face model, read its states, and run it on from states that are put in."""
