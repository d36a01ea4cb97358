"""seewhy's own detector, the Switchable Deep Network: its layers, ONNX graphs, model file and weights.

Start at `running.py`. `architecture.py` defines the terms.
"""
