"""Ask what settles which object is meant, and read the reply."""
