"""Iris recognition and biometric fusion. __init__.pyi lists the names, which load at first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
