"""CPU profiles: reading them, and the difference between two. No Django."""
