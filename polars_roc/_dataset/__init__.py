"""The contract between methods and engines: what a call asks for, and what it gets back."""
