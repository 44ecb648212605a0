"""The learners of the model-free agents, whose networks are in `agents/baselines`."""
