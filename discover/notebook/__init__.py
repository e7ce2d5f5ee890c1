"""The notebook's own method, and the measurements that only its claims make."""
