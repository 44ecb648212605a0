"""The kinds of dynamics. `settings.model.DYNAMICS` lists them, and `base.py` is their protocol."""
