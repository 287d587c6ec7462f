"""Telling a study's series apart."""
