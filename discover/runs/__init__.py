"""The cache, its keys, and jobs on local cores or a cluster."""
