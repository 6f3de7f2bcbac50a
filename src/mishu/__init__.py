"""Mishu."""
