"""The formats in which photos' words are kept, one module for each."""
