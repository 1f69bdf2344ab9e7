"""The routes. Each module here has a `router`, which the app finds by itself."""
