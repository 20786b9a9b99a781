"""What the manager can see of this machine."""
