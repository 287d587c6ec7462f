"""Volumes, diameters and sides of lesions."""
