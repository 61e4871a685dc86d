"""From sensor data to a `Scene` of objects."""
