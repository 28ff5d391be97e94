"""One module a command, with `add_arguments(parser)` and `main(args)`. Only the one that is called is imported."""
