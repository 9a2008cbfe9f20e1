"""The neural network: its layers and gradients, and its training on small and on large data."""
