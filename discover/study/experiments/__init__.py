"""What the claims measure on our networks and on GPT-2. It draws no verdicts."""
