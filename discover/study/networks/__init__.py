"""Our own small networks: their tasks, their architectures and their training."""
