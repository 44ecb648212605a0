"""How those networks learn, and the pre-training that some of them need."""
