"""The browser app, and the components that it is built from."""

import lazy_loader

# Lazy, so that `market_sim.app.server` can say what to install where Solara is missing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
