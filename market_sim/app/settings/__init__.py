"""From a preset, the controls and any upload, to a market that can run. Nothing here draws."""
