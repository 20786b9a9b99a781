"""Who gets each processor: pure functions, with no I/O, clock or Qt."""
