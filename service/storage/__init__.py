"""What the service keeps: models and cached self-kernels. Nothing here knows of HTTP."""
