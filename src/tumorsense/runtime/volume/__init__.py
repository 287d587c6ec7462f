"""From the slices of a volume to one finding."""
