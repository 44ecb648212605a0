"""What serves only to reproduce the OOTD paper, and to set a run beside it."""
