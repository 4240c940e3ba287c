"""Tables as people save them give the clean file's values, or a message that names the cause."""

import io
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from suffice.cli.tables import delimited, read_table, workbook
from suffice.columns.names import match
from suffice.errors import BadInput

NAN = float("nan")
NAMES = ["age", "net_pay", "job"]
CLEAN = "age,net_pay,job\n31,1.5,NA\n,1234.25,007\n45,,\n"
EXPECTED = pd.DataFrame(
    {
        "age": [31, NAN, 45],
        "net_pay": [1.5, 1234.25, NAN],
        "job": pd.Series(["NA", "007", NAN], dtype=object),
    }
)


@pytest.fixture(params=["pandas", "cell by cell"])
def read(request, tmp_path, monkeypatch):
    """Reads text by each of the two routes, which must agree."""

    def refuse(*_):
        raise ValueError

    if request.param == "cell by cell":
        monkeypatch.setattr(delimited, "_read_quickly", refuse)

    def read(content, names=NAMES, text=("job",)):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, names, [name for name in text if name in names])

    return read


@pytest.fixture
def save_sheets(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")

    def save(*sheets):
        book = openpyxl.Workbook()
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return save


def test_names_match_exactly_before_loosely():
    assert match(["a", "A"], ["A", "id", "a"]) == [2, 0]
    assert match(["a", "A"], [" a", "A"]) == [0, 1]
    assert match(["net_pay", "café", 3], ["3", " Net Pay", "CAFE\u0301"]) == [1, 2, 0]


@pytest.mark.parametrize(
    ("wanted", "found", "message"),
    [
        (["income"], ["id", "incme"], "'income' is missing. The closest to 'income' is 'incme'"),
        (list("abcdefg"), ["z"], "'e' and 2 more are missing. Found instead: 'z'. Add or rename"),
        (["a"], ["a", "a"], "2 columns could be the model's 'a'"),
        (["ab"], ["Ab", "AB"], "'Ab', 'AB'. Rename or remove"),
        (["ab", "AB"], ["Ab"], "could be the model's 'ab' or its 'AB'"),
    ],
)
def test_names_that_do_not_match(wanted, found, message):
    with pytest.raises(BadInput, match=message):
        match(wanted, found)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        '"Staff, by age; 2024\n\n' + CLEAN,
        CLEAN.replace("age,net_pay", ' AGE,"Net\nPay"'),
        CLEAN.replace("\n,", "\nnull,").replace("45,", "45,N/A"),
        ',job,a;b,net_pay,age\n0,NA,"x,\ny",1.5,31\n1,007,,1234.25,\n2,,z,,45',
        'age,net_pay,job\n31,"1,5",NA\n,"1234,25",007\n45,,\n',
    ],
)
def test_dialects_give_the_clean_table(read, content):
    pd.testing.assert_frame_equal(read(content), EXPECTED)


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ",")])
def test_numbers_are_rounded_correctly(read, sep, decimal):
    random = np.random.default_rng(0)
    values = random.normal(size=(500, 2)) * 10.0 ** random.integers(-30, 30, size=(500, 2))
    content = pd.DataFrame(values, columns=["a", "b"]).to_csv(sep=sep, decimal=decimal)
    assert (read(content, ["a", "b"]).to_numpy() == values).all()


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a,id\nTrue,1\nfalse,2\n,3\n", [1, 0, NAN]),
        ("a,id\nTRUE,1\n2,2\n", [1, 2]),
        ("a\n1.234\n\u22122\n", [1.234, -2]),
        ("a;id\n1,234;1\n0,5;2\n", [1.234, 0.5]),
        ("a;id\n" + "1;1\n" * 500 + "0,5;2\n", [1] * 500 + [0.5]),
    ],
    ids=range(5),
)
def test_spellings_of_numbers(read, content, values):
    np.testing.assert_array_equal(read(content, ["a"])["a"], values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1;2\n3;1.234\n", r"'1.234' \(line 3, column 'b'\) is ambiguous.*thousands"),
        ("a;b\n" + "1;2\n" * 500 + "3;1.000\n", r"'1.000' \(line 502, column 'b'\) is ambiguous"),
        ('a,b\n"1,234",2\n', r"'1,234' \(line 2, column 'a'\) is ambiguous"),
        ("a;b\n0,5;2\n3;1.234\n", r"mixed.*'0,5' \(line 2.*'1.234' \(line 3, column 'b'\)"),
        ("a;b\n1.234,5;2\n", "not a number.*thousands separator"),
        ("a,b\n0.5,2\n\n3,many\n", r"'many' \(line 4, column 'b'\) is not a number"),
        ("a,b\n0.5,2\n3,1_0\n", "'1_0' .* is not a number"),
        ("a,b\n0.5,2\n3,1\x005\n", "is not a number"),
        ("a,b\n0.5,2\n3\n", "2 columns, but line 3 has 1"),
        ("a,b\n0.5,2\n3,4,5\n", "2 columns, but line 3 has 3: '3,4,5'"),
        ('a,b,c\n0.5,2,"x\n3,4,y\n', "line 2 .* Close every quote"),
        ("Title\na,bb\n1,2\n", "table.csv: The model's column 'b' is missing. The closest"),
        ("a,b,b\n1,2,3\n", "2 columns could be the model's 'b'"),
        ("note\n" * 200 + "a,b\n1,2\n", "header must be in the first 200 lines"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n\n", "a header but no rows"),
        ("a,b", "a header but no rows"),
        ("id,a,b\n1,1,0.1\n2,2,0.2\n3,4,0.4\nTotal,7,0.7\n", "last row holds the totals"),
        ("a,b,é\n1,2,3\n".encode("latin-1"), 'not UTF-8 text. Save it as "CSV UTF-8"'),
        ("a,b\n1,2\n".encode("utf-16-le"), "not UTF-8"),
    ],
    ids=range(21),
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content, ["a", "b"])


@pytest.mark.parametrize(
    "content",
    [
        "0.5,1,2\n3,4.5,5\n",
        "0,5;1;2\n3;4,5;5\n",
        "Title\n\nx,y,z\n0.5,1,2\n3,4.5,5\n",
        ",0,1,2\n0,0.5,1,2\n1,3,4.5,5\n",
    ],
)
def test_unnamed_columns_go_by_position(read, content):
    assert read(content, range(3)).to_numpy().tolist() == [[0.5, 1, 2], [3, 4.5, 5]]


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("0,1,2\n1.0,2.0,3.0\n", [1, 2, 3]),
        ("0,1,2\n1,0,1\n", [1, 0, 1]),
        ("id,2,1,0,label\n7,3,2,1,yes\n", [1, 2, 3]),
    ],
)
def test_a_numbered_header_is_announced(read, content, row):
    with pytest.warns(UserWarning, match="line 1 .* as the header"):
        assert read(content, range(3)).to_numpy().tolist() == [row]


@pytest.mark.parametrize(
    ("content", "text", "message"),
    [
        ("0,1,2\n3,4,5\n", (), "line 1 could be a header or a row of data"),
        (",0,1\n0,0.5,1.5\n", (), "could be a header"),
        ("u,v,w\np,q,r\n", (0, 1, 2), "could be a header"),
        ("1,oops,2\n3,4,5\n", (), r"'oops' \(line 1, column 1\) is not a number"),
        ("a,b,c,d\n1,2,3,4\n", (), "no column names.*exactly its 3 columns, in order.*has 4"),
        ("0,1,2,yes\n3,4,5,yes\n", (), "exactly its 3 columns"),
    ],
)
def test_unnamed_columns_are_never_guessed(read, content, text, message):
    with pytest.raises(BadInput, match=message):
        read(content, range(3), text)


def test_workbook_with_notes_and_a_title(save_sheets):
    rows = [["Staff"], [], ["id", "Age", "net pay", "job"], [1, 31, 1.5, "NA"], []]
    rows += [[2, None, "1234,25", "007"], [3, 45]]
    table = read_table(save_sheets([["Notes"]], rows), NAMES, ["job"])
    pd.testing.assert_frame_equal(table, EXPECTED)


def test_workbook_without_names(save_sheets):
    table = read_table(save_sheets([[1.234], [3, 4]]), range(2))
    np.testing.assert_array_equal(table, [[1.234, NAN], [3, 4]])


def test_workbook_refusals(save_sheets, monkeypatch):
    with pytest.raises(BadInput, match=r"cell A2 .* has no saved result"):
        read_table(save_sheets([["a"], ["=1+1"]]), ["a"])
    with pytest.raises(BadInput, match=r"'#DIV/0!' \(sheet 'Sheet1', row 2, column 'a'\)"):
        read_table(save_sheets([["a"], ["#DIV/0!"]]), ["a"])
    with pytest.raises(BadInput, match="In sheet 'Sheet1': The model's column 'b' is missing"):
        read_table(save_sheets([["a"], [1]]), ["a", "b"])
    monkeypatch.setattr(workbook, "MOST_UNPACKED_BYTES", 100)
    with pytest.raises(BadInput, match="over the limit of 100"):
        read_table(save_sheets([["a"], [1]]), ["a"])


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    path = tmp_path / "table.parquet"
    EXPECTED.astype({"age": "Int64", "job": "category"}).assign(id=1).to_parquet(path)
    pd.testing.assert_frame_equal(read_table(path, NAMES, ["job"]), EXPECTED)
    pd.DataFrame({"a": ["high"]}).to_parquet(path)
    with pytest.raises(BadInput, match=r"'high' \(row 0, column 'a'\) is not a number"):
        read_table(path, ["a"])
    pd.DataFrame({"x": [Decimal("0.1")], "y": [True]}, index=["r"]).to_parquet(path)
    assert read_table(path, range(2)).to_numpy().tolist() == [[0.1, 1]]


@pytest.mark.parametrize(("suffix", "package"), [("xlsx", "openpyxl"), ("parquet", "pyarrow")])
def test_damaged_files_and_missing_packages(tmp_path, monkeypatch, suffix, package):
    pytest.importorskip(package)
    path, whole = tmp_path / f"table.{suffix}", io.BytesIO()
    EXPECTED.to_excel(whole) if suffix == "xlsx" else EXPECTED.to_parquet(whole)
    path.write_bytes(whole.getvalue()[:-50])
    with pytest.raises(BadInput, match="is damaged"):
        read_table(path, NAMES, ["job"])
    path.write_bytes(whole.getvalue())
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(BadInput, match=f"pip install {package}"):
        read_table(path, NAMES, ["job"])


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(BadInput, match="is a directory"):
        read_table(tmp_path, NAMES)
    with pytest.raises(BadInput, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv", NAMES)
