import gzip

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from bnclass import BnclassError, DataWarning, Network, Node, read_data

CLEAN = "kind,mass,sex\ncat,4.5,f\ndog,1200,\ncat,,m\ndog,12,m\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, *arguments, name="data.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_data(tmp_path / name, *arguments, **options)

    return read_text


def same(one, other):
    assert_frame_equal(one.reset_index(drop=True), other.reset_index(drop=True))


def test_a_clean_file(read):
    frame = read(CLEAN)
    assert frame.index.tolist() == [2, 3, 4, 5]
    np.testing.assert_array_equal(frame.mass, [4.5, 1200, np.nan, 12])
    assert frame.sex.fillna("gap").tolist() == ["f", "gap", "m", "m"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace("4.5", "4,5"),
        CLEAN.replace(",", ";").replace("4.5", "4,5").replace("1200", "1.200"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("1200", "1 200"),
        CLEAN.replace("12,", "1.2e1,"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace(",,", ",NA,").replace(",\n", ",?\n"),
        CLEAN.replace("cat", '"cat"'),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN,
    ],
)
def test_ways_of_saving_give_the_same_table(read, text):
    same(read(text), read(CLEAN))


def test_compression_encoding_and_marks(read):
    same(read(gzip.compress(CLEAN.encode()), name="d.csv.gz"), read(CLEAN))
    same(read(CLEAN.encode("utf-16"), encoding="utf-16"), read(CLEAN))
    same(read(CLEAN.replace(",,", ",-99.0,"), missing=["-99"]), read(CLEAN))


@pytest.mark.parametrize("title", ["Pets\n\n", "Pets,,\n,,\n", "# made today\n", "sep=,\n"])
def test_a_title_is_skipped_and_mentioned(read, title):
    with pytest.warns(DataWarning, match="as a title"):
        frame = read(title + CLEAN)
    same(frame, read(CLEAN))


def test_a_nameless_first_column_is_no_feature(read):
    with pytest.warns(DataWarning, match="first column"):
        assert read(",a,b\n0,x,y\n1,x,z\n").columns.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "cat,3\n", "line 6: expected 3 cells"),
        (CLEAN + "cat,3,5,f\n", "line 6: expected 3 cells"),
        ("Pets, 2020\n" + CLEAN, "line 2: expected 2 cells.*title"),
        (CLEAN + "Total,1216.5,\n", "line 6: 'Total' looks like a totals row"),
        (CLEAN + "\nSource: a vet,,\n", "line 7: .*a note"),
        (CLEAN + CLEAN, "line 6: the header is repeated"),
        (CLEAN + 'cat,"3,f\n', "quotes do not pair up"),
        (CLEAN.replace("sex", "kind"), "line 1: duplicate column names: 'kind'"),
        (CLEAN.replace("12,", "#DIV/0!,"), "line 5: column 'mass' has '#DIV/0!'"),
        (CLEAN + "cat,3,f\n" * 5 + "cat,l2,f\n", "line 11: column 'mass' has 'l2'"),
        ('a,b\nx,"1,200"\ny,7\n', "line 2: column 'b' has '1,200'.*--decimal"),
        ("a;b\nx;1.200\ny;7\n", "line 2: column 'b' has '1.200'.*--decimal"),
        ("a,b\n" + "".join(f"x,{i}%\n" for i in range(20)), "line 2: .*unit"),
        ("a,b\n" + "".join(f"x,{i}.5 mm\n" for i in range(20)), "line 2: .*unit"),
        ("", "empty"),
        (b"a,b\ncaf\xe9,1\n", "not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16-le"), "not plain text"),
    ],
)
def test_what_is_ambiguous_names_its_cause(read, text, message):
    with pytest.raises(BnclassError, match=rf"data\.csv.*{message}"):
        read(text)


def test_the_decimal_mark_can_be_named(read):
    assert read("a;b\nx;1.200\n", decimal=",").b.tolist() == [1200]
    assert read("a;b\nx;1.200\n", decimal=".").b.tolist() == [1.2]
    assert read("a;b\nx;3,750\ny;12,5\n", decimal=".").b.tolist() == ["3,750", "12,5"]


def test_declared_states_stay_as_typed_and_beat_marks_for_gaps(read):
    network = Network([Node("a", states=["250.1", "250.10"]), Node("b", states=["NA", "?"])])
    frame = read("A,b\n250.10,NA\n250.1,?\n", network)
    assert frame.to_numpy().tolist() == [["250.10", "NA"], ["250.1", "?"]]


def test_na_among_words_is_a_state_with_a_warning(read):
    with pytest.warns(DataWarning, match="line 3.*--missing NA"):
        assert read("region\nEU\nNA\n").region.tolist() == ["EU", "NA"]


def test_numeric_labels_and_codes(read):
    frame = read("y,zip\n10,01\n9.0,02\n", target="Y", categorical=["zip"])
    assert frame.to_numpy().tolist() == [[10, "01"], [9, "02"]]


def test_a_case_with_every_feature_missing_keeps_its_row(read):
    network = Network.from_edges([("Y", "A"), ("Y", "B")], "Y")
    with pytest.warns(DataWarning, match="line 3"):
        assert len(read("A,B\n1,1\n,\n", network)) == 2
    with pytest.warns(DataWarning, match="line 3"):
        assert len(read("A\n1\n\n0\n", network)) == 3
    assert len(read("A,B,Y\n1,1,0\n,,\n", network)) == 1
