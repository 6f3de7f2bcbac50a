"""Agent Skills folders."""
