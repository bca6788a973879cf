"""Whether a pass applies in a world, and why not. Nothing here reads or writes."""
