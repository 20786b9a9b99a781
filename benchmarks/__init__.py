"""PACUE beside no scheduler, and beside a peer. Run `python -m benchmarks --help`."""
