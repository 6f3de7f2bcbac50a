"""How a cluster shares its work."""

from mishu.core import Value


class ClusterSettings(Value):
    enabled: bool = False
