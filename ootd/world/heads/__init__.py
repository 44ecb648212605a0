"""What is read off a belief: Q (Eq. 1), the reward (Eq. 4), the ending and the commands."""
