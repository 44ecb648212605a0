"""The world model: beliefs, and the networks that update them."""
