"""What each public method does: the views that it needs, and how it fills its columns."""
