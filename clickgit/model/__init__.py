"""The things that the rest speaks of: checks, inputs, their states, and passes."""
