"""The default method's network and its training."""
