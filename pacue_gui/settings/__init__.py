"""The user's preferences, and the files that hold them."""
