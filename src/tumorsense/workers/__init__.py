"""Analysis in other processes, so that a crash costs only its own scan."""
