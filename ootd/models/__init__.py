"""The networks, and the world model that plays them on beliefs."""
