"""Finding copies of a picture."""
