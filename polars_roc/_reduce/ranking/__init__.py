"""The sorted path: from checked rows to sorted blocks, and back to one value per segment."""
