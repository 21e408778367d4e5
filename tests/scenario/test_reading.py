"""Files as people save them give the clean file's result, or a message."""

import pandas as pd
import pytest
from support import market

import market_sim as ms

CLEAN = "arm,mean,cost\n007,0.6,0.2\nNA,0.9,0.35\nZoë,0.7,0.5\n"
NAMES, MEANS, COSTS = ["007", "NA", "Zoë"], [0.6, 0.9, 0.7], [0.2, 0.35, 0.5]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(path, **keys):
    arms = ms.run(market(path, winners=1, rounds=1, **keys)).arms
    return arms.arm.tolist(), arms["mean"].tolist(), arms.cost.tolist()


def saved(tmp_path, content, name="arms.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        "sep=;\n" + EUROPEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        EUROPEAN.replace(";", "\t").encode("utf-16"),
        CLEAN.replace("arm,mean,cost", " Arm , MEAN,Cost "),
        "\n,,\n" + CLEAN.replace("\nNA", "\n\n,,\nNA") + "\n\n",
        "Workers; by mean, in 2026\n\n" + CLEAN,
        CLEAN.replace("\n", ",note\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("0.6", "60%").replace("0.35", "$0.35"),
        CLEAN.replace("0.6", '"0,6"').replace("0.9", '"0,9"').replace("0.7", '"0,7"'),
    ],
)
def test_a_text_table(tmp_path, content):
    assert read(saved(tmp_path, content)) == (NAMES, MEANS, COSTS)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["€5", "ÀÉÎÕÜ", "a’b"])
def test_a_short_file_s_encoding_is_not_guessed_wrong(tmp_path, name, encoding):
    assert read(saved(tmp_path, f"arm,mean,cost\nx,1,1\n{name},1,1\n".encode(encoding)))[0] == ["x", name]


def test_parquet_xlsx_and_frames(tmp_path):
    frame = pd.DataFrame({"arm": NAMES, "mean": MEANS, "cost": COSTS})
    frame.to_parquet(tmp_path / "arms.parquet")
    with pd.ExcelWriter(tmp_path / "arms.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Arms", startrow=2, startcol=1, index=False)
    for table in (tmp_path / "arms.parquet", tmp_path / "arms.xlsx", frame, frame.set_index("arm")):
        assert read(table) == (NAMES, MEANS, COSTS)


@pytest.mark.parametrize(
    ("column", "costs"),
    [(["1.234,5", "7"], [1234.5, 7]), (["1,234.5", "7"], [1234.5, 7]), (["1,234", "0,5"], [1.234, 0.5])],
)
def test_the_column_decides_its_decimal_mark(tmp_path, column, costs):
    content = "mean\tcost\n" + "".join(f"1\t{cost}\n" for cost in column)
    assert read(saved(tmp_path, content), max_cost=2000)[2] == costs


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the table is empty"),
        ("arm,mean,cost\n", "no rows under its header"),
        (CLEAN + "NA,0.1,0.1\n", "row 5: duplicate arm 'NA', already in row 3"),
        ("Title\n\n" + CLEAN.replace("0.35", ""), "row 5: cost '' is empty"),
        (CLEAN.replace("0.35", "nan"), "row 3: cost 'nan' is not a finite number"),
        (CLEAN.replace("0.35", "inf"), "row 3: cost 'inf' is not a finite number"),
        (CLEAN.replace("0.35", "-1"), r"row 3: cost '-1' is outside \(0, max_cost\]"),
        (CLEAN.replace("0.9", "90"), r"row 3: mean '90' is outside \[0, 1\]"),
        (CLEAN.replace("NA", ""), "row 3: arm '' is empty"),
        (CLEAN.replace(".", ","), "Expected 3 fields"),
        ('mean,cost\n1,"1,234"\n', "row 2: cost '1,234' may be thousands or a decimal"),
        ("mean;cost\n0,5;1.234\n", "row 2: cost '1.234' may be thousands or a decimal"),
        ("mean;cost\n1;0,5\n1;0.5\n", "row 2: cost '0,5' has a comma"),
        ("mean,cost,Cost\n1,1,1\n", "2 columns are called 'cost'"),
        ("mean,cost,Delays\n1,1,3\n", "is column 'Delays' the 'delay'"),
        (CLEAN + "Total,1,1\n", "row 5: arm 'Total' looks like a summary row"),
        ("mean,cost,bid\n1,1,1\n", "bid is given with no strategy"),
        ("mean,cost,strategy\n1,1,inflate\n", "row 2: unknown strategy 'inflate'. Did you mean 'inflating'"),
        ("mean,cost,delay\n1,1,0\n", "row 2: delay '0' is not a whole number"),
    ],
)
def test_a_bad_table_names_its_place(tmp_path, content, message):
    with pytest.raises(ms.InputError, match=f"arms.csv.*{message}"):
        read(saved(tmp_path, content))


@pytest.mark.parametrize("name", ["arms.xlsx", "arms.parquet", "arms.xls"])
def test_a_file_that_is_not_what_it_is_called(tmp_path, name):
    with pytest.raises(ms.InputError, match=name):
        read(saved(tmp_path, CLEAN, name))


LABELS = "Worker;Correct\n007;TRUE\nx;1\n007;FALSE\nNA;0\nZoë;1\n"


def observed(tmp_path, content, table=None):
    observations = {"file": saved(tmp_path, content, "labels.csv"), "arm": "worker", "reward": "correct"}
    return ms.run(market(table, arms={"observations": observations}, winners=1, rounds=1))


def test_observations_give_the_arms_in_order_of_first_appearance(tmp_path):
    arms = observed(tmp_path, LABELS).arms
    assert (arms.arm.tolist(), arms["mean"].tolist()) == (["007", "x", "NA", "Zoë"], [0.5, 1, 0, 1])


def test_a_table_chooses_among_the_observed_arms_and_the_summary_says_so(tmp_path):
    results = observed(tmp_path, LABELS, {"arm": ["Zoë", "007"], "cost": [0.1, 0.2]})
    assert results.arms["mean"].tolist() == [1, 0.5]
    assert "does not list them: 2." in str(results)
    assert "few observations (under 30): 2." in str(results)


def test_bad_observations(tmp_path):
    with pytest.raises(ms.InputError, match=r"labels.csv, row 3: correct '5' is outside its scale \[0, 1\]"):
        observed(tmp_path, LABELS.replace("x;1", "x;5"))
    with pytest.raises(ms.InputError, match="arm '7' of the arms table has no observation"):
        observed(tmp_path, LABELS, {"arm": [7], "cost": [0.1]})
