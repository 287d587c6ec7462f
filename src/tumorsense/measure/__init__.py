"""Sizes, sides and change over time, for any mask. Nothing here needs a model."""
