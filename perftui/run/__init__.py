"""The state machine, the coordinator that carries it out, and the control socket."""
