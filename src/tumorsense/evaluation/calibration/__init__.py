"""Fitting probabilities and thresholds to scans that the network was not trained on."""
