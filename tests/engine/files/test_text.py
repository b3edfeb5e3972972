import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from engine.errors import InputError
from engine.reading.formats.text import parse_table
from engine.reading.images import read_matrix
from tests.engine.files.samples import seeded

TABLE = [[0, 0.5, 0.25], [1, 2.5, -0.125]]


@pytest.mark.parametrize(
    "text",
    [
        "0,0.5,0.25\n1,2.5,-0.125",
        "Unschärfe vom 3. Mai;;\r\n\r\n0;0,5;0,25\r\n;;\r\n1;2,5;-0,125\r\n",
        "0\t0,5\t0,25\t\n1\t2,5\t\N{MINUS SIGN}0,125\t\n",
        "   0  5.0e-01  2.5E-1\n   1  2.5e+00 -.125\n",
        "0 0,5 0,25\n1 2,5 -0,125",
        '"0","0,5","0,25"\n"1","2,5","-0,125"',
        "sep=;\n0;0.5;0.25\n1;2.5;-0.125\nmeasured on a bead",
        "# 2 3\n0, 0.5, 0.25 # first\n% 4, 5, 6\n1, 2.5, -0.125",
        "Kernel 7\nleft,middle,right\n0,0.5,0.25\n1,2.5,-0.125",
        ",0,1,2\n0,0.0,0.5,0.25\n1,1.0,2.5,-0.125",
        "0,1,2\n0.0,0.5,0.25\n1.0,2.5,-0.125",
        '"","V1","V2","V3"\n"1",0,0.5,0.25\n"2",1,2.5,-0.125',
        ",,,\n,0,0.5,0.25\n,1,2.5,-0.125",
        "[0 0.5 0.25;\n 1 2.5 -0.125];",
        "[[0, 0.5, 0.25],\n [1, 2.5, -0.125]]",
    ],
)
def test_a_table_as_people_save_it(text):
    assert parse_table(text).tolist() == TABLE


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "k.csv").write_text("Größe in µm\n0;0,5;0,25\n1;2,5;-0,125\n", encoding)
    assert read_matrix(tmp_path / "k.csv").tolist() == TABLE


def test_a_first_row_that_counts_is_data_among_whole_numbers():
    assert parse_table("0,1,2\n1,4,1\n2,1,0").shape == (3, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n4,5\n7,8,9", "line 2 has 2 values but line 1 has 3"),
        ("1,2,3\n4,5,6\n7,8", "line 3 has 2 values"),
        ("1,x,y\n4,5,6\n7,8,9", "line 1: 'x' is not a number"),
        ("#DIV/0!,2,3\n4,5,6", "line 1: '#DIV/0!' is not a number"),
        ("1,2,3\n4,,6", "line 2: an empty cell"),
        ("1,2\n3,4\nsecond kernel\n5,6", "line 3: 'second kernel'"),
        ("950;1,234\n7;8", "line 1: '1,234' is ambiguous"),
        ("950;1.234\n7;8", "line 1: '1.234' is ambiguous"),
        ("0,5;0.5\n1;2", "ambiguous"),
        ("only words", "no table of numbers"),
    ],
)
def test_a_damaged_table_names_the_line(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_table(text)


@seeded
@given(
    table=arrays(float, st.tuples(st.integers(1, 6), st.integers(2, 6)), elements=st.floats(-1e6, 1e6)),
    dialect=st.sampled_from([",.", ";,", ";.", "\t,", "\t.", " .", " ,"]),
    title=st.sampled_from(["", "Point spread function\n", "# made by a script\n\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_any_table_survives_any_dialect(table, dialect, title, newline):
    rows = (dialect[0].join(repr(value).replace(".", dialect[1]) for value in row) for row in table.tolist())
    np.testing.assert_array_equal(parse_table(title + newline.join(rows)), table)


@seeded
@given(st.text('019.,;-e \t\n"#x', max_size=30))
@example('e\n\t"0')
def test_any_text_is_a_table_or_is_refused(text):
    try:
        table = parse_table(text)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert table.ndim == 2
        assert table.size
