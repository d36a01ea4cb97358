"""What a run writes. `plan.py` checks and opens the outputs, and each other module is one of them."""
