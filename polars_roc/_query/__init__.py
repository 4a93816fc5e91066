"""Run a method inside Polars: as an expression, or on a frame through an engine."""
