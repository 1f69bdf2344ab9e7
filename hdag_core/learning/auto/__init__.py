"""The kernel `auto`: candidate terms for the inputs, and the choice of their weights and of C."""
