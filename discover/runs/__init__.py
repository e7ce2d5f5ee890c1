"""What any run needs: a cache, jobs on local cores or a cluster, safe files and errors."""
