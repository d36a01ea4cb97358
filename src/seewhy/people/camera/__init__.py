"""What is learned of one fixed camera without PyTorch: its scenery, and pseudo-labels for its footage."""
