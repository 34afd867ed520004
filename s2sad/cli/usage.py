"""The error for a command that cannot be carried out as it was given."""


class UsageError(Exception):
    """Printed without a traceback, with exit status 2."""
