"""The `signal` module without its enums, whose import would add a fifth to a hit."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    try:
        import _signal as signal
        from _signal import SIG_DFL, default_int_handler, getsignal  # noqa: F401
    except ImportError:  # it is private, so a later Python may drop or split it
        import signal

__all__ = ["signal"]
