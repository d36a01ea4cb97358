"""Finding and decoding pictures and video. Internal."""
