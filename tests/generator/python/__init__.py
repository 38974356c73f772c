"""Python programs that make random objects, change them, and write down what they held."""
