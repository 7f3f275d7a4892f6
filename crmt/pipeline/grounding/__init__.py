"""From a bare name to ranked concepts."""
