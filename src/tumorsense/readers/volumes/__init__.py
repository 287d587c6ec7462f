"""NIfTI, NRRD and MHA."""

from tumorsense.readers.volumes.read import read_volume

__all__ = ["read_volume"]
