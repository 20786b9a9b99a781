"""The tray and the panel, a client of the manager's socket."""
