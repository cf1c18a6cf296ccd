import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udf_registry import limits
from udf_registry.errors import ProjectError
from udf_registry.files import read_text
from udf_registry.runner.configs import SeedConfig
from udf_registry.runner.seeds import load_seed, read_seed


def read(text, **config):
    return {column.name: (column.type, column.cells) for column in read_seed(text, SeedConfig(**config), "s.csv")}


CELL = st.text(list('ab ,;|\t"\n\ré0'))


@given(st.lists(st.tuples(CELL, CELL)), st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_what_a_csv_writer_wrote_is_read_exactly(rows, delimiter, quoting):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
    writer.writerows([("n", "x", "y"), *((index, *row) for index, row in enumerate(rows))])
    columns = read(file.getvalue())
    assert list(zip(columns["x"][1], columns["y"][1], strict=True)) == [(x or None, y or None) for x, y in rows]


def test_zeros_are_kept_and_only_an_empty_cell_is_null():
    assert read("zip,name\n00420,O'Dell\n01007,\n09000,None\n") == {
        "zip": ("string", ["00420", "01007", "09000"]),
        "name": ("string", ["O'Dell", None, "None"]),
    }


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1 -20", "int"),
        ("1 9007199254740993", "bigint"),
        ("1 12345678901234567890123", "decimal(38,0)"),
        ("1 " + "9" * 39, "string"),
        ("1.5 2", "double"),
        ("0.12345678901234567", "decimal(38,17)"),
        ("+4412 1e5", "string"),
        ("1.2345E+03 7", "double"),
        ("TRUE false", "boolean"),
        ("2026-01-31", "date"),
        ("2026-02-31", "string"),
        ("1.2.3 10.0.1", "string"),
        ("2026-01-31T10:00:00 2026-02-01", "timestamp"),
    ],
)
def test_a_column_gets_a_type_only_if_nothing_is_lost(cells, expected):
    assert read("a\n" + "\n".join(cells.split()))["a"][0] == expected


@pytest.mark.parametrize(
    "saved",
    [
        b'\xef\xbb\xbfid,body\r\n1,"a ""b"", c\nd"\r\n',
        b'id;body\n\n1;"a ""b"", c\nd"\n;\n',
        b'id, body\n1, "a ""b"", c\nd"\n',
        b'sep=;\nid;body\n1;"a ""b"", c\nd"',
        b',,\nid, body,\n1,"a ""b"", c\nd",\n',
    ],
)
def test_files_as_spreadsheets_save_them(tmp_path, saved):
    (tmp_path / "s.csv").write_bytes(saved)
    assert read(read_text(tmp_path / "s.csv", "s.csv")) == {"id": ("int", ["1"]), "body": ("string", ['a "b", c\nd'])}


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b'a,b\n1,"x\ny"\n1,2,3\n', "line 4 has 3 fields"),
        (b"Our tickets\na,b\n1,2\n", "title"),
        (b"Our tickets,\na,b\n1,2\n", "title"),
        (b"Our tickets\na;b\n1;2\n", "title"),
        (b'a,b\n1,"open\n2,x\n', "line 2: a quoted value"),
        (b"a,A\n1,2\n", "twice"),
        (b"a,b\n1,2\na,b\n", "line 3 repeats the header"),
        (b"", "empty"),
        (b"n\n1\n#DIV/0!\n", "line 3: '#DIV/0!' in the column 'n' is a spreadsheet's error"),
        (b"n\n$1.50\n", "a number with a unit"),
        (b"id,n\n1,2\n2,3\nTotal,5\n", "line 4 looks like a row of totals"),
        (b"name,weight\n,kg\na,2\nb,3\n", "line 2 looks like a second header or a row of units"),
        ("a,b\n1,café\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("a,b\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_exactly_is_refused(tmp_path, saved, message):
    (tmp_path / "s.csv").write_bytes(saved)
    with pytest.raises(ProjectError, match=f"^s.csv: .*{message}"):
        read(read_text(tmp_path / "s.csv", "s.csv"))


@pytest.mark.parametrize(
    ("cells", "message", "config", "expected"),
    [
        (["01/02/2024", "13/02/2024"], "date in a local style", {"date_format": "%d/%m/%Y"}, ("date", ["2024-02-01", "2024-02-13"])),
        (["1-Feb-24 10:30"], "date in a local style", {"date_format": "%d-%b-%y %H:%M"}, ("timestamp", ["2024-02-01T10:30:00"])),
        (["1,5", "1.234,25"], "number in a local style", {"decimal": ","}, ("double", ["1.5", "1234.25"])),
        (["1,234", "7"], "number in a local style", {"decimal": "."}, ("int", ["1234", "7"])),
        (["1.23457E+15"], "spreadsheet has cut", {"column_types": {"a": "string"}}, ("string", ["1.23457E+15"])),
    ],
)  # fmt: skip
def test_an_ambiguous_column_is_refused_until_the_seed_says_how_to_read_it(cells, message, config, expected):
    text = "a;b\n" + "".join(f"{cell};x\n" for cell in cells)
    with pytest.raises(ProjectError, match=f"^s.csv: line 2: '.*' in the column 'a' .*{message}"):
        read(text)
    assert read(text, **config)["a"] == expected
    assert read(text, column_types={"a": "string"})["a"] == ("string", cells)


def test_a_seed_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "s.csv").open("wb") as file:
        file.truncate(limits.SEED_BYTES + 1)
    with pytest.raises(ProjectError, match="limit for a seed is 200 MB"):
        load_seed(tmp_path / "s.csv", SeedConfig(), "s.csv")


def test_column_types_and_delimiter_can_be_stated():
    assert read("a:b\n1:2\n", delimiter=":", column_types={"a": "string"}) == {
        "a": ("string", ["1"]),
        "b": ("int", ["2"]),
    }
    with pytest.raises(ProjectError, match="Did you mean 'amount'"):
        read("amount\n1\n", column_types={"amont": "int"})
