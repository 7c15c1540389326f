"""scikit-learn classifiers that are networks, and the file that they are saved in."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
