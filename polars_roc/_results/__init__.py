"""What every result is made of: its declared columns, its rows and the method behind it."""
