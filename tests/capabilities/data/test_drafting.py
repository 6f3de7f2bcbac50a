import pytest
import yaml

from mishu.capabilities.data import add_datasource


@pytest.mark.parametrize("dialect", ["postgres"])
async def test_other_schemas_and_materialized_views_are_drafted_and_guarded(business, source, tmp_path):
    business.table("shop", "id INTEGER PRIMARY KEY, owner TEXT", [(1, "m1"), (2, "m2")])
    with business.engine.begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA sales")
        business_sql = """
            CREATE TABLE sales.orders (id INTEGER PRIMARY KEY, shop_id INTEGER REFERENCES shop, status TEXT, total INT);
            INSERT INTO sales.orders VALUES (1, 1, 'paid', 5), (2, 2, 'open', 7);
            CREATE MATERIALIZED VIEW sales.daily AS SELECT SUM(total) AS total FROM sales.orders;
            CREATE MATERIALIZED VIEW unfilled AS SELECT 1 WITH NO DATA
        """
        connection.exec_driver_sql(business_sql)
    _, drafted, _ = await add_datasource(tmp_path, business.url, "bank")
    assert [*drafted["tables"]] == ["shop", "sales.daily", "sales.orders"]
    drafted["tables"]["shop"]["rows"] = {"boss": "true", "*": "owner = :user_id"}
    metrics = {"sold": {"table": "sales.orders", "value": "total"}}
    bank = source(yaml.safe_dump(drafted), model_sql=True, metrics=metrics)
    for sql in (
        "SELECT SUM(o.total) FROM sales.orders o JOIN public.shop s ON s.id = o.shop_id",
        "SELECT sales.orders.total FROM sales.orders",
    ):
        assert (await bank.call("data_sql", source="bank", sql=sql)).result.table.rows == [[5]]
    assert (await bank.ask("sold by status")).table.rows == [["paid", 5]]
    assert "permission" in await bank.call("data_sql", source="bank", sql="SELECT * FROM sales.daily")
    assert (await bank.sql("SELECT * FROM sales.daily", "b", "boss")).rows == [[12]]


async def test_categories_are_listed_in_small_and_in_long_tables_and_names_are_not(business, tmp_path):
    business.table("singer", "name TEXT, country TEXT", [("Ann", "France"), ("Bo", "Norway")])
    business.table("song", "mood TEXT", [("calm",)] * 510 + [("wild",)])
    _, drafted, _ = await add_datasource(tmp_path, business.url, "music")
    assert drafted["tables"]["singer"]["columns"] == {"name": {}, "country": {"values": ["France", "Norway"]}}
    assert drafted["tables"]["song"]["columns"] == {"mood": {"values": ["calm", "wild"]}}
