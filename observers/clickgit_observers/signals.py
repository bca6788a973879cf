"""The `signal` module without its enums, whose import would add a fifth to a hit."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["signal"]
