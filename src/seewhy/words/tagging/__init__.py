"""What a words model builds on its dictionary: features, search vectors, reliability and heat maps."""
