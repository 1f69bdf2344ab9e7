"""How the kernels write their features, and which nodes each one covers."""
