"""The `limits` section of the settings."""

from pydantic import Field

from mishu.core import Value


class RouteRate(Value):
    """Requests in a minute. 0 sets no limit."""

    per_user: int = Field(default=0, ge=0)
    total: int = Field(default=0, ge=0)


class Limits(Value):
    requests_per_minute: int = Field(default=0, ge=0)
    routes: dict[str, RouteRate] = {}
    max_concurrent: int = Field(default=2000, ge=1)
    max_concurrent_per_user: int = Field(default=1000, ge=1)
    max_body_mb: float = Field(default=10, gt=0)
    max_upload_mb: float = Field(default=50, gt=0)
    # Pydantic cannot write out values that are nested much deeper.
    max_json_depth: int = Field(default=32, ge=4, le=100)
    body_seconds: float = Field(default=120, gt=0)
