"""From checked rows to sorted blocks: keys, sorting, ties and the totals around each block."""
