"""The `runner` command: the only place that prints. Heavy imports wait until a command needs them."""
