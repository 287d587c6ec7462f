"""Model folders: their description, where they come from, and their networks."""
