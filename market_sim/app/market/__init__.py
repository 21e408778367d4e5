"""The market as it plays, and the other runs that the views set beside it. Nothing here draws."""
