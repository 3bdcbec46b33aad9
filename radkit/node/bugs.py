"""A bug in one task or connection must not end the node, but it must be possible to find."""


def describe_bug(error: Exception) -> str:
    """The error, and the line that raised it."""
    place = ""
    trace = error.__traceback__
    while trace is not None:
        place = f" at {trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}"
        trace = trace.tb_next
    return f"a bug in radkit: {type(error).__name__}: {error}{place}"
