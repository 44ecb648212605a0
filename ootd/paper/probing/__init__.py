"""What the states of a frozen model hold (§4.2)."""
