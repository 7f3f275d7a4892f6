"""Local and S3 paths, atomic commits, locks, downloads and the cache."""
