"""The docs promise that SQLite 3.34 is enough, which is older than the one that the tests run on."""

import re
from pathlib import Path

import seewhy

#: What SQLite has gained since 3.34.
LATER_SQL = re.compile(
    r"ON CONFLICT DO UPDATE|\bRETURNING\b|DROP COLUMN|\bMATERIALIZED\b|(RIGHT|FULL)( OUTER)? JOIN"
    r"|DISTINCT FROM|\) STRICT\b|->>"
    r"|\b(unixepoch|unhex|octet_length|timediff|string_agg|concat_ws|jsonb\w*)\("
)


def test_no_statement_needs_a_later_sqlite():
    package = Path(seewhy.__file__).parent
    files = [*package.rglob("*.py"), *package.rglob("*.sql")]
    assert any(file.suffix == ".sql" for file in files)
    found = [(file.name, match[0]) for file in files for match in LATER_SQL.finditer(file.read_text("utf-8"))]
    assert found == []
