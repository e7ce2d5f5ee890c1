"""Our own small networks: tasks, architectures, training, and measuring them over seeds."""
