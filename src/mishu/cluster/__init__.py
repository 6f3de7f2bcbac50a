"""Servers and workers on one PostgreSQL. Imported only when `cluster.enabled` is set, since it needs an extra."""
