"""Finding scans among files, folders, zips and uploads."""
