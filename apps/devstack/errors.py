class DevstackError(Exception):
    """A failure whose message tells the developer what to do next."""
