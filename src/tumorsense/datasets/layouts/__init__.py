"""The ways in which labelled scans are laid out on disk."""
