"""NIfTI, NRRD and MHA."""

from tumorsense.readers.volumes.read import VOLUME_SUFFIXES, read_volume

__all__ = ["VOLUME_SUFFIXES", "read_volume"]
