"""One module for each format of boxes. `labels` and `results`, one floor up, choose among them."""
