"""The paper's model-free agents (§4), from the parts that the world model is made of."""
