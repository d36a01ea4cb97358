"""What a camera sees when nothing is there, what moves before it, and whether it has moved itself."""
