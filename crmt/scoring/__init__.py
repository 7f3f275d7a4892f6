"""The CRAFT shared-task metric and the diagnostic reports."""
