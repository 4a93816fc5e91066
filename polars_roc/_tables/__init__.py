"""The methods with fixed columns of their own."""
