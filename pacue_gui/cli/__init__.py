"""The command line, a client of the manager's socket."""
