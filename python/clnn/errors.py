class Error(Exception):
    """A model or a pipeline could not be built, or failed. The text names the cause."""
