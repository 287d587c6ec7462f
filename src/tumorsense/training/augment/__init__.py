"""Random changes to a slice, so that the network learns the anatomy and not the picture."""
