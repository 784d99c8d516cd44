"""Generated from proto/agent.proto by `make stubs`."""
