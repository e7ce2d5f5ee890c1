"""What can be examined: the protocol, plain arrays, and Hugging Face models."""
