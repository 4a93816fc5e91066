"""`weak_spots`: cut the features, screen slices in tables of sums, and test the best exactly."""
