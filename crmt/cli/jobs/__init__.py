"""The commands that the scripts in `jobs/` run."""
