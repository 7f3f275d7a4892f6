"""The one exception that callers need to catch."""


class CrmtError(Exception):
    """A mistake that the user can fix. The message says where, what is wrong and what to do."""
