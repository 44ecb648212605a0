"""The parts of `bench/suite.py`."""
