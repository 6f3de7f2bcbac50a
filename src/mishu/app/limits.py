"""The `limits` section of the settings."""

from pydantic import Field

from mishu.core import Value


class RouteRate(Value):
    """Requests in a minute. 0 sets no limit."""

    per_user: int = Field(default=0, ge=0, description="Requests a minute from one user; 0 is no limit.")
    total: int = Field(default=0, ge=0, description="Requests a minute over all tenants; 0 is no limit.")


class Limits(Value):
    requests_per_minute: int = Field(default=0, ge=0, description="For each user; 0 is no limit. Past it: 429.")
    routes: dict[str, RouteRate] = Field(default={}, description="Limits of single routes, such as `POST /v1/chat`.")
    max_concurrent: int = Field(default=2000, ge=1, description="Requests and streams under way. Past it: 503.")
    max_concurrent_per_user: int = Field(default=1000, ge=1, description="Likewise for one user. Past it: 429.")
    max_body_mb: float = Field(default=10, gt=0, description="The size of a request's body. Past it: 413.")
    max_upload_mb: float = Field(default=50, gt=0, description="The size of a body with documents. Past it: 413.")
    # Pydantic cannot write out values that are nested much deeper.
    max_json_depth: int = Field(default=32, ge=4, le=100, description="Nesting of lists and objects. Past it: 422.")
    body_seconds: float = Field(
        default=120, gt=0, description="The time to send a body (past it: 408), or to take a piece of a response."
    )
