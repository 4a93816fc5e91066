"""One file a metric. Each is a pure function of blocks, so it serves every engine."""
