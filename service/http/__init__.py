"""The app, its routes, and the form of bodies, replies and errors."""
