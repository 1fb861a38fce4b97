import pytest

from tests.input.support import WHOLE_AND_CUT, refusal, rejected_lines

CLEAN = 'part_no,name,stock\n007,"bolt, Ø4",12\n008,nut,\n'
ROWS = [{"part_no": "007", "name": "bolt, Ø4", "stock": 12}, {"part_no": "008", "name": "nut", "stock": None}]
SEMICOLONS = "part_no;name;stock\n007;bolt, Ø4;12\n008;nut;\n"
OPEN_MODEL = "model_config = ConfigDict(extra='allow'); name: str | None = None"


@pytest.fixture
def site(site):
    return site.model("part_no: str; name: str; stock: int | None = None")


def load(site, data, **settings):
    site.write("a.csv", data)
    return site.ingest(file_glob="*.csv", **settings)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), {}, id="BOM and CRLF"),
        pytest.param(CLEAN.replace("\n", "\r"), {}, id="CR"),
        pytest.param(CLEAN.rstrip(), {}, id="no last line end"),
        pytest.param("\n" * 200 + CLEAN + ",,\n \n", {}, id="empty rows"),
        pytest.param("sep=;\n" + SEMICOLONS, {}, id="semicolons"),
        pytest.param(SEMICOLONS.replace(";", "\t"), {"format": "tsv"}, id="tabs"),
        pytest.param(SEMICOLONS.replace(";", "¦"), {"separator": "¦"}, id="a separator of its own"),
        pytest.param(CLEAN.encode("cp1252"), {"encoding": "cp1252"}, id="Windows-1252"),
        pytest.param(CLEAN.encode("utf-16"), {"encoding": "utf-16"}, id="UTF-16"),
        pytest.param(CLEAN.replace("part_no,name", "Part No, NAME "), {}, id="header spelling"),
        pytest.param('part_no, name, stock\n007, "bolt, Ø4", 12\n008, nut, \n', {}, id="spaces after separators"),
        pytest.param("Stock,,\nname,Main store\n\n" + CLEAN, {"shard_size": 4}, id="titles over several shards"),
        pytest.param(CLEAN.replace("\n", ",,\n"), {}, id="empty columns"),
    ],
)
def test_a_table_saved_another_way_gives_the_same_rows(site, data, settings):
    load(site, data, **settings)
    assert (site.rows(), site.rejects()) == (ROWS, [])


@pytest.mark.parametrize(
    ("data", "settings", "cause"),
    [
        (SEMICOLONS, {"separator": ","}, "separated by ';'"),
        (SEMICOLONS.replace(";", ":"), {}, "separator setting"),
        (CLEAN.partition("\n")[2], {}, "names no field"),
        ("name,part_no,name\na,1,b\n", {}, '"name" twice'),
        (CLEAN.encode("utf-16"), {}, 'set encoding = "utf-16"'),
        ("name,größe\nnut,4\n".encode("cp1252"), {}, "set encoding"),
    ],
)
def test_a_mistake_that_spoils_every_row_is_named_once(site, data, settings, cause):
    load(site, data, **settings)
    assert cause in refusal(site)


@pytest.mark.parametrize("shard_size", WHOLE_AND_CUT)
def test_a_bad_row_is_rejected_with_the_line_on_which_it_starts(site, shard_size):
    rows = ['1,"two\r\nlines",1', '2,"too\nwide",2,2', "3,short", '4,"a"b,4', '5,"open,5', "6,good,6", "7,bad,?"]
    load(site, "part_no,name,stock\n" + "\n".join(rows), shard_size=shard_size)
    assert site.column("name") == ["two\r\nlines", "good"]
    assert rejected_lines(site) == [4, 6, 7, 8, 10]
    assert site.rejects()[0]["raw_record"] == rows[1]
    assert "not closed" in site.rejects()[3]["error_detail"]


def test_doubled_crs_do_not_shift_line_numbers(site):
    load(site, (CLEAN + "?\n").replace("\n", "\r\r\n"))
    assert (site.rows(), rejected_lines(site)) == (ROWS, [4])


def test_values_that_spell_field_names_are_not_taken_for_the_header(site):
    load(site, "part_no,name,remark\n1,a,b\nname,stock,part_no\n")
    assert (site.column("name"), site.rejects()) == (["a", "stock"], [])


def test_rows_wider_than_an_unknown_header_are_not_taken_for_it(site):
    load(site.model(OPEN_MODEL), "a,b\n1,2,3\n4,5,6\n7,8,9\n")
    assert (site.rows(), rejected_lines(site)) == ([], [2, 3, 4])


def test_columns_without_a_name_keep_their_cells(site):
    load(site.model(OPEN_MODEL), ",name,\n1,nut,2\n")
    assert site.rows() == [{"name": "nut", "_extra": '{"column_1":"1","column_3":"2"}'}]


def test_one_column_is_not_split_by_its_values(site):
    load(site.model("name: str"), "name\na;b\nc;d\n")
    assert site.column("name") == ["a;b", "c;d"]


def test_a_very_wide_header_is_read_whole(site):
    others = [f"measurement_number_{n}" for n in range(4000)]
    load(site, ",".join([*others, "part_no", "name"]) + "\n" + "," * len(others) + "1,nut\n")
    assert site.column("name") == ["nut"]


def test_many_lines_that_each_leave_a_quote_open_are_rejected_one_by_one(site):
    result = load(site, CLEAN + '1,2" pipe,"3\n'.replace('2" pipe', '2"') * 20_000)
    assert (site.rows(), result.rejected) == (ROWS, 20_000)


def test_added_rows_are_read_under_the_old_header(site):
    load(site, "Stock list\n" + CLEAN)
    load(site, "Stock list\n" + CLEAN + "009,pin,1\n?\n")
    assert (site.column("name")[1:], rejected_lines(site)) == (["nut", "pin"], [6])
