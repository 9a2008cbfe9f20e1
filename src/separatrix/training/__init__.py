"""The learning algorithms. Each takes rows and returns a `Trained`: parameters, and how it got to them."""
