"""From the report's tables to its findings. A check holds no words."""
