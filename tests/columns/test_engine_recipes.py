"""The recipes in docs/engines.md, in cases that the page itself does not show."""

import re
import uuid
from pathlib import Path

import pytest
from support import make

pytest.importorskip("pyarrow", "21")
pytest.importorskip("duckdb")
PAGE = Path(__file__).parents[2] / "docs/engines.md"


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    """What the page's first example and its DuckDB example define."""
    monkeypatch.chdir(tmp_path)
    first, *others = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    defined = {}
    exec(first + next(code for code in others if "import duckdb" in code), defined)
    return defined


def test_duckdb_has_one_membership_whether_or_not_a_statement_is_prepared(recipe):
    ring, database = recipe["ring"], recipe["database"]
    database.execute("PREPARE lookup AS SELECT owner(7)")
    before = database.execute("EXECUTE lookup").fetchall()
    assert before == [(ring.get(7),)]
    ring.remove(ring.get(7))
    assert database.execute("EXECUTE lookup").fetchall() == before
    assert database.execute("SELECT owner(7)").fetchall() == before

    renewed = recipe["arrow_owners"](ring)
    database.create_function("renewed", renewed, ["BIGINT"], "VARCHAR", type="arrow")
    database.execute("PREPARE lookup AS SELECT renewed(7)")
    assert database.execute("EXECUTE lookup").fetchall() == [(ring.get(7),)] != before


def test_duckdb_with_uuid_keys(recipe):
    ring, database = make(), recipe["database"]
    database.create_function(
        "place", recipe["arrow_owners"](ring), ["UUID"], "VARCHAR", type="arrow"
    )
    ids = [uuid.UUID(int=3**number) for number in range(80)]
    rows = database.execute("SELECT place(unnest(?::UUID[]))", [ids]).fetchall()
    assert [member for (member,) in rows] == ring.get_many(ids)
