"""The features of graphs that may have cycles, edge labels and no direction."""
