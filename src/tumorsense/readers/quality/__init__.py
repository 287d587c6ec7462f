"""What is wrong with decoded pixels or their geometry: put right where it can be, or else said."""
