"""One file a metric: its name, range, better way, reduction and influence."""
