"""What `datasources/<name>.yaml` may say."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, StrictBool, model_validator
from pydantic_core import PydanticCustomError

from mishu.core import DEFAULT_TENANT, Name, Value
from mishu.core.types import Names, Zone
from mishu.text import Language, in_language

EVERYONE = "*"
_CLOSING = ("roles", "tenants", "rows", "only_listed", "mask", "hidden")

Aggregate = Literal["sum", "avg", "min", "max", "count", "count_distinct"]
Scalar = StrictBool | int | float | str


def _with_synonyms(values: object) -> object:
    return (
        dict.fromkeys(values, ())
        if isinstance(values, list) and all(isinstance(v, str | int | float) for v in values)
        else values
    )


def _time_format(text: str) -> str:
    if text not in ("iso", "epoch_s", "epoch_ms") and not text.startswith("%Y"):
        raise ValueError("should be iso, epoch_s, epoch_ms, or a format that starts with the year, such as %Y%m%d")
    return text


def _left_empty(said: object, path: tuple[str, ...] = ()) -> Iterator[str]:
    """The settings of access that are written with no value. To take their defaults would open what they close."""
    for key, value in said.items() if isinstance(said, dict) else ():
        is_setting = len(path) % 2 == 0  # the levels between hold names, and a column may be called `roles`
        if is_setting and key in _CLOSING and value in (None, ""):
            yield ".".join((*path, key))
        elif not is_setting or key in ("tables", "columns", "templates"):
            yield from _left_empty(value, (*path, str(key)))


Roles = Annotated[Names, AfterValidator(lambda roles: [] if EVERYONE in roles else roles)]
Values = Annotated[dict[Scalar, Names], BeforeValidator(_with_synonyms)]
Sql = Annotated[str, BeforeValidator(lambda text: str(text).lower() if isinstance(text, bool) else text)]


class Described(Value):
    label: Name | None = None
    synonyms: Names = []
    description: str = ""

    def phrases(self, name: str) -> list[str]:
        return [*filter(None, [self.label]), *self.synonyms, name.replace("_", " "), name]

    def called(self, name: str, language: Language) -> str:
        own = [] if name.startswith("t_") else [name.replace("_", " ")]
        phrases = [*filter(None, [self.label]), *own, *self.synonyms, name]
        return in_language(phrases, language)


class Mask(Value):
    first: int = Field(default=3, ge=0, le=20)
    last: int = Field(default=4, ge=0, le=20)
    except_roles: Names = []


class Column(Described):
    values: Values = {}
    time: Annotated[str, AfterValidator(_time_format)] | None = None
    zone: Zone | None = None
    mask: Annotated[
        Mask | None, BeforeValidator(lambda mask: {} if mask is True else None if mask is False else mask)
    ] = None
    hidden: bool = False
    roles: Roles = []


class Table(Described):
    """Without `roles` or without `rows`, it takes that setting from its parents."""

    roles: Annotated[Names, AfterValidator(lambda roles: roles or [EVERYONE])] = []
    rows: dict[Name, Sql] | None = None
    columns: dict[Name, Column] = {}
    only_listed: bool = False
    key: Names = []
    record: Names = Field(default=[], description="The columns by which one row is asked for.")

    def column(self, name: str) -> Column | None:
        return next((column for own, column in self.columns.items() if own.casefold() == name.casefold()), None)


class Join(Value):
    from_: Names = Field(alias="from", min_length=1)
    to: Names = Field(min_length=1)
    cardinality: Literal["many_to_one", "one_to_many", "one_to_one", "many_to_many"]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.from_) != len(self.to) or any(len({table_of(c) for c in end}) > 1 for end in (self.from_, self.to)):
            raise ValueError("needs as many columns in `to` as in `from`, each end in one table")
        return self


class CrossCheck(Value):
    source: Name
    metric: Name | None = None
    tolerance: float = Field(default=0, ge=0, lt=1)


class Metric(Described):
    table: Name | None = None
    aggregate: Aggregate = "sum"
    value: str | None = None
    where: Sql | None = None
    time: Name | None = None
    formula: str | None = None
    unit: str = ""
    check: CrossCheck | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.formula and (self.table or self.value or self.where or self.time):
            raise ValueError("has a `formula` over other metrics, so it takes no `table`, `value`, `where` or `time`")
        if not self.formula and not (self.table and (self.value or self.aggregate == "count")):
            raise ValueError("needs `table` and `value`, or `table` and `aggregate: count`, or a `formula`")
        return self


class Dimension(Described):
    column: Name
    via: Names = Field(default=[], description="The keys to follow, where more than one way leads to its table.")
    values: Values = {}


class Parameter(Described):
    type: Literal["string", "integer", "number", "date", "period"]
    values: Values = {}
    default: Scalar | None = None


class Template(Described):
    sql: str
    examples: list[str] = []
    parameters: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], Parameter] = {}
    roles: Roles = []


class Example(Value):
    question: str
    sql: str | None = None


class Denial(Value):
    """Refuses a query that reads all of these tables and columns."""

    reason: str
    tables: Names = []
    columns: Names = []
    except_roles: Names = []

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.tables and not self.columns:
            raise ValueError("needs `tables` or `columns`")
        return self

    @property
    def names(self) -> set[str]:
        return {name.casefold() for name in (*self.tables, *self.columns)}


class Dictionary(Described):
    url: SecretStr
    tenants: Names = [DEFAULT_TENANT]
    roles: Roles = []
    max_rows: int = Field(default=1000, ge=1, le=100_000)
    max_joins: int = Field(default=10, ge=0, le=60)
    max_cost: float | None = Field(default=None, gt=0)
    timeout: float = Field(default=15, gt=0, le=600)
    model_sql: bool = False
    reviewer: Name = "admin"
    tables: dict[Name, Table] = {}
    joins: list[Join] = []
    metrics: dict[Name, Metric] = {}
    dimensions: dict[Name, Dimension] = {}
    templates: dict[Name, Template] = {}
    rules: list[str] = []
    examples: list[Annotated[Example, BeforeValidator(lambda e: {"question": e} if isinstance(e, str) else e)]] = []
    deny: list[Denial] = []

    @model_validator(mode="before")
    @classmethod
    def _says_who_may_read(cls, said: object) -> object:
        for place in _left_empty(said):
            everyone = ', or "*" for everyone' * place.endswith("roles")
            raise PydanticCustomError("left_empty", f"`{place}` is empty. Give it a value{everyone}")
        return said

    def column(self, path: str) -> Column:
        """What is said of `table.column`, which may be nothing."""
        table = self.tables.get(table_of(path))
        return (table and table.column(column_of(path))) or Column()

    def values_of(self, dimension: str) -> dict[Scalar, list[str]]:
        return self.dimensions[dimension].values or self.column(self.dimensions[dimension].column).values

    def unit_of(self, table: str, column: str) -> str:
        """That of the metrics that add up or average just this column, if they agree."""
        units = {
            metric.unit
            for metric in self.metrics.values()
            if metric.table == table and metric.unit and not metric.aggregate.startswith("count")
            if str(metric.value).casefold() in (column.casefold(), f"{table}.{column}".casefold())
        }
        return units.pop() if len(units) == 1 else ""

    def time_of(self, metric: Metric) -> str | None:
        """As `table.column`: the one that the metric names, or else its table's only time."""
        if metric.time:
            return metric.time if "." in metric.time else f"{metric.table}.{metric.time}"
        times = [name for name, column in self.tables[str(metric.table)].columns.items() if column.time]
        return f"{metric.table}.{times[0]}" if len(times) == 1 else None


def table_of(path: str) -> str:
    return path.rpartition(".")[0]


def column_of(path: str) -> str:
    return path.rpartition(".")[2]
