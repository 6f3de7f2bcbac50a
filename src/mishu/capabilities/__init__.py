"""What Mishu can do for a person. Each folder is one capability, and they meet only as tools."""
