"""Named pipelines, as YAML."""
