"""Other people's models: vector files, torch hooks and Hugging Face."""
