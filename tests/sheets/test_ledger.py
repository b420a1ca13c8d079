import pickle
from datetime import datetime
from itertools import permutations

import pytest

from app.rules.factors import CHECK_FACTORS
from app.sheets.errors import MAX_FAULTS, SheetError
from app.terms.definition import Definition
from tests.datasets import dataset
from tests.sheets.ledgers import (
    BODY,
    CLEAN,
    EMISSION,
    HEADER,
    INRUSH,
    RISK,
    ZONE,
    faults,
    read,
    samples_in,
    workbook,
)

TABLE = f"{HEADER}\n{BODY}"
KPA = BODY.replace("0.74", "740").replace("0.3,", "300,")
NUMBERED = "1,0.74,12.5,3,0.35,1620,小\n2,0.3,4,0,1.1,380,无"
AS_KEPT = {
    "titles": f"\n台账,,,,,\n填报单位：通风科,,,日期：2024-03-01,,\n\n{HEADER}\n\n{BODY}\n,,,,,\n",
    "title that is a factor": f"瓦斯压力,,,,,\n{TABLE}",
    "english": f" Gas Pressure [MPa],ΔP,Structure,firmness *,Depth in m,Outburst Level\n{BODY}",
    "symbols": f"瓦斯压力P/MPa,瓦斯放散初速度(Δp),地质构造,坚固性系数f,埋深H/m,突出等级\n{BODY}",
    "numbered": f"X1/MPa,x2,Ｘ3,X4,X5(m),Y\n{BODY}",
    "unit row": f"{HEADER}\nkPa,mmHg,-,,(m),\n{KPA}",
    "unit row above": f"kPa,mmHg,,,m,\n{HEADER}\n{KPA}",
    "two languages": f"{HEADER}\ngas_pressure (kPa),diffusion_velocity,structure,firmness,depth,level\n{KPA}",
    "groups": f"序号,瓦斯,,地质构造,煤层,,突出等级\n,压力/MPa,放散初速度,,坚固性系数,埋深,\n{NUMBERED}",
    "unit in the group": f"气体参数(kPa),,地质,,,\n{HEADER.replace('初速度', '初速度(mmHg)')}\n{KPA}",
    "three rows": f"瓦斯,,地质构造,煤层,,突出等级\n压力,放散初速度,,坚固性系数,埋深,\nkPa,mmHg,,,m,\n{KPA}",
    "total": f"序号,{HEADER}\n{NUMBERED}\n合 计,1.04,16.5,3,1.45,2000,\n平均值,0.52,8.25,1.5,0.725,1000,",
    "signature": f"{TABLE}\n制表：,张三,审核：,李四,,\n注：1. 第2行为补测，见3号、4号孔,,,,,",
    "sections": f"序号,{HEADER}\n一采区,,,,,,\n{NUMBERED}\n2024年3月,,,,,,\n序号,{HEADER}\n3,,,,,,\n4,,,,,,",
    "ruled off": f"{TABLE}\n-----,-----\n~~~~~\n︙,︙,︙",
    "full width": f"{HEADER}\n０．７４,１２．５ ,Ⅲ,0.35,１６２０,小型突出　\n0.3,4,0,1.1,380,不突出",
    "units in cells": f"{HEADER}\n740kPa,12.5,3级,0.35,1.62 km,Small\n0.3 MPa,4,0,1.1,380米,NONE",
}


@pytest.mark.parametrize("text", AS_KEPT.values(), ids=AS_KEPT)
def test_a_ledger_as_kept_reads_like_a_clean_one(text):
    assert samples_in(text) == samples_in(workbook(台账=text)) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("delimiter", [",", "\t", ";", "|"])
def test_encodings_and_delimiters(encoding, delimiter):
    text = TABLE.replace(",", delimiter).replace("\n", "\r\n")
    assert samples_in((text if delimiter == "," else text.replace(".", ",")).encode(encoding)) == CLEAN


def test_column_order_changes_nothing():
    lines = [line.split(",") for line in TABLE.split("\n")]
    for order in list(permutations(range(6)))[::37]:
        assert samples_in("\n".join(",".join(line[i] for i in order) for line in lines)) == CLEAN


@pytest.mark.parametrize(
    "header",
    [
        "瓦斯压力(kPa)",
        "瓦斯压力（千帕）",
        "瓦斯压力/KPA",
        "瓦斯压力kPa",
        "gas_pressure_kpa",
        "瓦斯压力P(单位:kPa)",
    ],
)
def test_another_unit_is_converted_and_shown(header):
    ledger = read(f"{HEADER.replace('瓦斯压力', header)}\n{KPA}")
    assert [row.features["gas_pressure"] for row in ledger.rows] == [0.74, 0.3]
    assert "MPa (× 0.001)" in ledger.columns[0]["conversion"]


@pytest.mark.parametrize("unit", ["(m)", "(公斤)", "(psig)", "(10⁵Pa)", "/×10kPa", "(kPa)(MPa)", "_m", "(%)"])
def test_a_unit_that_cannot_be_converted_is_refused(unit):
    (fault,) = faults(TABLE.replace("瓦斯压力", "瓦斯压力" + unit))
    assert (fault.row, fault.column, fault.field) == (1, "A", "gas_pressure")


@pytest.mark.parametrize("text", [f"{HEADER}\npsig,,,,,\n{BODY}", f"台账,,,,单位：kPa,\n{TABLE}"])
def test_a_unit_beside_the_header_is_not_passed_over(text):
    assert "gas_pressure" in [fault.field for fault in faults(text)]


def test_the_emission_papers_own_header():
    text = "序号,X1/m,X2/m,X3/MPa,X4/(m3·t-1),X5/(m·d-1),X6/(t·d-1),Y/(m3·min-1)\n7,500,2,0.5,3,4,2000,3.5"
    (row,) = read(text, EMISSION).rows
    assert (row.features["gas_content"], row.features["daily_output"]) == (3, 2000)
    assert (row.outcome, row.serial, row.external_id) == (3.5, "7", None)


def test_a_daily_figure_need_not_say_per_day():
    text = "埋深,煤厚(cm),瓦斯含量(mL/g),日进尺(m),日产量(万吨),绝对瓦斯涌出量\n500,210,3,4,0.2,3.5"
    expected = {
        "depth": 500,
        "seam_thickness": 2.1,
        "gas_content": 3,
        "daily_advance": 4,
        "daily_output": 2000,
    }
    assert samples_in(text, EMISSION) == [(expected, 3.5)]


@pytest.mark.parametrize(
    ("definition", "count"), [(RISK, 4), (RISK, 9), (EMISSION, 5), (INRUSH, len(INRUSH.features))]
)
def test_numbered_columns_count_only_as_the_papers_whole_set(definition, count):
    text = ",".join(f"X{n + 1}" for n in range(count)) + ",Y\n" + "1," * count + "1"
    assert "no column holds" in faults(text, definition)[0].message.en


def test_every_bad_cell_is_listed_where_excel_shows_it():
    text = f"台账\n\n{HEADER}\n<0.1,4,0,1.1,380,无\n\n0.3,4,9,0.3~0.5,未测,突出"
    found = faults(workbook(三月=text))
    assert [(p.row, p.column) for p in found] == [(4, "A"), (6, "C"), (6, "D"), (6, "E"), (6, "F")]
    assert {p.sheet for p in found} == {"三月"}
    causes = ["bound", "outside", "range", "required", "not one of"]
    assert all(cause in p.message.en for cause, p in zip(causes, found, strict=True))


def test_faults_are_capped_counted_and_cross_processes():
    with pytest.raises(SheetError) as refusal:
        read(HEADER + "\nx,4,0,1.1,380,无" * 500)
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (copy.total, len(copy.faults), copy.faults) == (500, MAX_FAULTS, refusal.value.faults)
    assert copy.message == (
        "row 2, column A, field gas_pressure: “x” is not a number (and 499 more)",
        "第 2 行，A 列，字段 gas_pressure：“x”不是数值（另有 499 处）",
    )
    assert str(copy) == copy.message.en


@pytest.mark.parametrize(
    "line",
    [
        "3,0.5,,,,,",
        "3,,,,,,大",
        "3,未测,未测,未测,未测,未测,",
        "3,a,b,c,d,e,f",
        "3 0.5 4 0 1.1 380 大",
        "3,0,5,4,0,1.1,380,无",
        ",<0.1,,,,,",
    ],
)
def test_a_broken_record_is_never_skipped(line):
    assert {p.row for p in faults(f"序号,{HEADER}\n{NUMBERED}\n{line}")} == {4}
    assert {p.row for p in faults(f"序号,{HEADER}\n{line}\n{NUMBERED}")} <= {1, 2}


def test_records_under_a_poorer_header_are_not_taken_for_titles():
    text = f"{HEADER.replace('埋深', '深')}\n{BODY}\n{TABLE}"
    assert [fault.row for fault in faults(text)] == [2, 3]


def test_every_row_is_accounted_for():
    ledger = read(f"台账\n\n序号,{HEADER}\n{NUMBERED}\n\n合计,1,1,1,1,1,\n审核：李四")
    assert [row.number for row in ledger.rows] == [4, 5]
    reasons = {skip["row"]: skip["reason"] for skip in ledger.skipped}
    assert reasons == {1: "title", 2: "blank", 6: "blank", 7: "total", 8: "signature"}


def test_a_total_is_no_sample_even_where_it_would_pass_for_one():
    text = "序号,埋深,煤厚,瓦斯含量,日进度,日产量,瓦斯涌出量,备注\n"
    text += "1,500,2,3,4,2000,3.5,平均\n平均,500,2,3,4,2000,3.5,"
    assert [row.number for row in read(text, EMISSION).rows] == [2]


def test_flags_gaps_and_shares():
    text = "断层,陷落柱,隔水层厚度,水压,砂岩占比(%),倾角(°),是否突水\n"
    text += "√,—,40,2,45,/,未突水\n无,TRUE,30,1,30%,12°,1"
    first = {"fault": True, "aquiclude_thickness": 40, "aquifer_pressure": 2, "sandstone_share": 0.45}
    second = {"fault": False, "aquiclude_thickness": 30, "aquifer_pressure": 1, "sandstone_share": 0.3}
    assert samples_in(text, INRUSH) == [
        (first, "no"),
        (second | {"collapse_column": True, "seam_dip": 12}, "yes"),
    ]


def test_prediction_needs_no_outcome_and_reads_the_checks_factors():
    text = f"日期,{HEADER},瓦斯含量,突出预兆\n去年,0.74,12.5,3,0.35,1620,?!,9,有"
    ledger = read(text, outcomes=False, extra=list(CHECK_FACTORS.values()))
    (row,) = ledger.rows
    assert row.features == CLEAN[0][0] | {"gas_content": 9, "outburst_signs": True}
    assert (row.outcome, ledger.grid.rows[1], ledger.headers) == (
        None,
        *(s.split(",") for s in text.split("\n")[::-1]),
    )


def test_two_columns_for_one_factor_need_a_mapping():
    text = f"{HEADER},采深\n0.74,12.5,3,0.35,1,小,1620"
    assert [(p.column, p.field) for p in faults(text)] == [("G", "depth")]
    for mapping in ({"埋深": ""}, {"E": ""}, {"采深": "depth"}, {"G": "depth"}):
        assert samples_in(text, mapping=mapping) == CLEAN[:1]


def test_a_mapped_column_keeps_its_unit():
    mapping = dict(zip("ABCDEF", [*CLEAN[0][0], "outburst_level"], strict=True))
    for header in ("p (kPa)", "p_kpa", "压强kPa", "p/kPa"):
        assert samples_in(f"台账\n\n{header},b,c,d,e,f\n{KPA}", mapping=mapping) == CLEAN
    assert faults(f"p (kPa gauge),b,c,d,e,f\n{BODY}", mapping=mapping)[0].column == "A"


def test_a_file_without_a_header_does_not_lose_its_first_row():
    assert faults(BODY, mapping=dict(zip("ABCDEF", [*CLEAN[0][0], "outburst_level"], strict=True)))


@pytest.mark.parametrize(("mapping", "named"), [({"A": "pressure"}, "pressure"), ({"深": "depth"}, "深")])
def test_a_wrong_mapping_is_refused(mapping, named):
    assert named in faults(TABLE, mapping=mapping)[0].message.en


def test_a_date_and_a_time_column_make_one_moment():
    (row,) = read(f"日期,时间,{HEADER}\n2024年3月5日,8:30,0.3,4,0,1.1,380,无").rows
    assert row.observed_at == datetime(2024, 3, 5, 8, 30, tzinfo=ZONE)


@pytest.mark.parametrize("external_id", ["a" * 101, '"a\nb"'])
def test_an_external_id_is_one_short_line(external_id):
    (fault,) = faults(f"external_id,{HEADER}\n" + NUMBERED.replace("\n2,", f"\n{external_id},"))
    assert (fault.row, fault.field) == (3, "external_id")


def test_a_total_that_counts_one_hazard_is_no_hazard():
    text = "序号,断层,隔水层厚度,水压,是否突水\n1,1,40,2,1\n2,0,50,1,0\n合计,1,90,3,1"
    assert [row.outcome for row in read(text, INRUSH).rows] == ["yes", "no"]


def test_names_that_differ_only_in_case_stay_apart():
    own = Definition(
        id="m", features=[{"name": "T"}, {"name": "t"}], target={"name": "date", "type": "number"}
    )
    assert samples_in("t,T,date\n1,2,3", own) == [({"t": 1, "T": 2}, 3)]


def test_the_real_tables_import():
    clean = samples_in(dataset("outburst_risk.csv").read_bytes())
    assert len(clean) == 22
    assert samples_in(dataset("as-saved/outburst_gbk.csv").read_bytes()) == clean
    assert len(samples_in(dataset("gas_emission_qianjiaying.csv").read_bytes(), EMISSION)) == 18
    assert len(samples_in(dataset("gas_emission_xinan.csv").read_bytes(), EMISSION)) == 9


def test_a_real_xls_reads_through_a_mapping():
    table = dataset("concrete.csv").read_text()
    *names, target = table.split("\n")[0].split(",")
    features = [{"name": name, "unit": "d" if name == "age_days" else "kg/m³"} for name in names]
    own = Definition(id="m", features=features, target={"name": target, "type": "number", "unit": "MPa"})
    mapping = dict(zip("ABCDEFGHI", [*names, target], strict=True))
    saved = samples_in(dataset("as-saved/concrete.xls").read_bytes(), own, mapping=mapping)
    for (features, outcome), (clean, strength) in zip(saved, samples_in(table, own), strict=True):
        assert features | {"y": outcome} == pytest.approx(clean | {"y": strength}, abs=1e-5)


@pytest.mark.parametrize("header", ["实测瓦斯含量(m3/t)", "井下测定瓦斯含量", "Measured gas content"])
def test_a_prefix_that_leaves_the_meaning_is_known(header):
    text = f"{HEADER},残余瓦斯含量,{header}\n0.3,4,0,1.1,380,无,3,12"
    (row,) = read(text, outcomes=False, extra=list(CHECK_FACTORS.values())).rows
    assert row.features["gas_content"] == 12


def test_a_row_with_no_outcome_is_listed_and_left_out():
    ledger = read(f"{TABLE}\n0.5,4,0,1.1,380,未知")
    assert (len(ledger.rows), ledger.skipped) == (2, [{"row": 4, "reason": "no_outcome"}])
    assert "no record has an outcome" in faults(f"{HEADER}\n0.5,4,0,1.1,380,")[0].message.en


def test_spaces_are_named_as_the_cause():
    assert "separated by spaces" in faults(TABLE.replace(",", "  "))[0].message.en
