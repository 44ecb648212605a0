"""Learn an object-level world model of a text game and plan with it."""

import pkgutil

# Run from a checkout, this folder shadows the installed package, which holds the compiled `_C`.
__path__ = pkgutil.extend_path(__path__, __name__)
