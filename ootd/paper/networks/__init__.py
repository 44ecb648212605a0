"""The world models other than the main one: the published, the latent and the earlier."""
