"""The app's views. Each is a component that takes a `Session`."""
