"""What each `discover` command does, and what it prints. Each loads only when it is run."""
