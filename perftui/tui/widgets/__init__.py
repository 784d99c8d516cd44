"""A folder for each feature, beside the parts that they share."""
