"""PACUE keeps the application in front smooth while others use the same GPU."""
