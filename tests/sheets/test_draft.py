import pytest

from app.rules.factors import CHECK_FACTORS, misreading
from app.sheets.draft import draft_definition
from app.sheets.errors import SheetError
from app.modelling.catalog.schemas import Draft
from tests.datasets import dataset
from tests.sheets.ledgers import samples_in, workbook

LEDGER = """顶板台账,,,,,,,,
填报单位：生产科,,,,,,,,
序号,日期,跨度(m),瓦斯压力(kPa),顶板,淋水,空列,等级,备注
1,2024-03-01,4.5,740,泥岩,有,,大,已处理
2,2024-03-02,未测,300,砂岩,无,,无,
3,2024-03-03,5,500,泥岩,√,,小,
合计,,9.5,1540,,,,,
制表：张三,,,,,,,,"""


def draft(data, **options):
    data = data.encode() if isinstance(data, str) else data
    return Draft(**draft_definition(data, "m", known=list(CHECK_FACTORS.values()), **options))


@pytest.mark.parametrize("data", [LEDGER, workbook(封面="台账", 数据=LEDGER)], ids=["csv", "xlsx"])
def test_a_ledger_becomes_a_model_that_reads_it(data):
    own = draft(data)
    assert [(f.name, f.type, f.unit, f.optional) for f in own.features] == [
        ("跨度", "number", "m", True),
        ("gas_pressure", "number", "MPa", False),
        ("顶板", "category", None, False),
        ("淋水", "flag", None, False),
    ]
    assert (own.target.levels, own.target.safe) == (["无", "小", "大"], "无")
    assert samples_in(data, own)[0] == (
        {"跨度": 4.5, "gas_pressure": 0.74, "顶板": "泥岩", "淋水": True},
        "大",
    )


@pytest.mark.parametrize(
    ("levels", "safe"),
    [
        ("0 1", None),
        ("yes no", None),
        ("突水 未突水", "未突水"),
        ("fall safe", "safe"),
        ("safe odd rare", None),
    ],
)
def test_a_level_is_safe_only_if_the_words_say_so(levels, safe):
    target = draft("x,y\n" + "".join(f"1.5,{level}\n" for level in levels.split() * 4)).target
    assert (set(target.levels), target.safe) == (set(levels.split()), safe)


@pytest.mark.parametrize("header", ["span,load,sag\nm,kPa,mm", "span/m,load (kPa),sag [mm]"])
def test_units_and_a_chosen_target(header):
    for target in ("load", "B"):
        own = draft(f"{header}\n1.5,20,3.5\n2.5,30,4.5", target=target)
        assert [(c.name, c.unit) for c in (*own.features, own.target)] == [
            ("span", "m"),
            ("sag", "mm"),
            ("load", "kPa"),
        ]


def test_a_column_that_the_checks_would_misread_gets_another_name():
    own = draft("fault,gas_content (%),y\nnormal,1,1.5\nreverse,2,2.5")
    assert [(f.name, misreading(f)) for f in own.features] == [
        ("fault_value", None),
        ("gas_content_value", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("1,2\n3,4", "no header"),
        ("x,y\n1,a\n2,a", "y never varies: name the target"),
        ("x,y\n1,1\n2,2\n<3,3", "bound"),
    ],
)
def test_a_file_that_makes_no_model_says_why(text, cause):
    with pytest.raises(SheetError, match=cause):
        draft(text)


@pytest.mark.parametrize(
    ("name", "features", "kind", "rows"),
    [("as-saved/concrete.xls", 8, "number", 1030), ("seismic_bumps.csv", 18, "levels", 2584)],
)
def test_real_tables(name, features, kind, rows):
    data = dataset(name).read_bytes()
    own = draft(data)
    assert (len(own.features), own.target.type, len(samples_in(data, own))) == (features, kind, rows)
