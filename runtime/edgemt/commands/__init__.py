"""The commands of edgemt. Each module has `add_arguments(parser)` and `run(arguments)`."""
