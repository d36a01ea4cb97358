"""From a photo's vector and its counts of Gaussians to word probabilities and a search vector."""
