"""The model-free agents of the paper (§4), from the parts of the world model."""
