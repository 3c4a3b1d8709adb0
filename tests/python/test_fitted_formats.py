"""A tokenizer reads a few rows in the formats that its training files had."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import evtok

pytestmark = pytest.mark.filterwarnings("error::evtok.EvtokWarning")

AMOUNTS = ["-35,50", "1,5", "2,25", "700", "1.234", "2.000,5"]
ROWS = [f"{i % 4};{i + 1:02}.06.2025 10:00;{AMOUNTS[i % 6]};{i}.5" for i in range(24)]
DAY_FIRST = {"source": "tx", "column": "at", "time_format": "%d.%m.%Y %X"}
COMMA = {"source": "tx", "column": "amount", "decimal": ","}
POINT = {"source": "tx", "column": "rate", "decimal": "."}


def spec_for(folder, *files, **keys):
    folder.mkdir()
    for i, rows in enumerate(files):
        (folder / f"{i}.csv").write_text("\n".join(["id;at;amount;rate", *rows, ""]))
    source = {"name": "tx", "path": str(folder), "time": "at", "numeric": ["amount", "rate"]}
    return {"entity": "id", "splits": {"train": 1}, "sources": [source | keys]}


def formats_of(tokenizer):
    return json.loads(tokenizer.to_json()).get("column_formats")


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    fitted = evtok.fit(spec_for(tmp_path_factory.mktemp("fit") / "tx", ROWS))
    return evtok.Tokenizer.from_json(fitted.to_json())


def request(at=None, amount=None, rate=None):
    count = len(at or amount)
    return {
        "id": [1] * count,
        "at": at or [datetime(2025, 7, day + 1, 10) for day in range(count)],
        "amount": amount or [1.5] * count,
        "rate": rate or [1.5] * count,
    }


def encoded(tokenizer, **columns):
    (row,) = tokenizer.encode({"tx": request(**columns)}).to_pylist()
    return row


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["02.07.2025 10:00"], [(7, 2)]),
        (["2025-07-02 10:00"], [(7, 2)]),
        ([datetime(2025, 7, 2, 10)], [(7, 2)]),
        (["02.07.2025 10:00", "07.13.2025 10:00"], [(2, 7), (7, 13)]),
    ],
)
def test_dates_take_the_fitted_order_unless_they_show_their_own(tokenizer, cells, days):
    expected = [datetime(2025, month, day, 10, tzinfo=UTC) for month, day in days]
    assert encoded(tokenizer, at=cells)["times"] == expected


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["-35,50"], [-35.5]),
        (["1.234"], [1234.0]),
        (["1,234"], [1.234]),
        (["2.000,5", None, "700"], [2000.5, None, 700.0]),
        (["1.234", "-35.5"], [1.234, -35.5]),
    ],
)
def test_strings_take_the_fitted_mark_unless_they_show_their_own(tokenizer, cells, numbers):
    assert encoded(tokenizer, amount=cells) == encoded(tokenizer, amount=numbers)


def test_real_numbers_keep_their_point(tokenizer, tmp_path):
    small = encoded(tokenizer, amount=[1.234])
    assert small == encoded(tokenizer, amount=[1.2341]) != encoded(tokenizer, amount=[1234])
    spec = spec_for(tmp_path / "tx")
    row = {"id": 1, "at": "01.07.2025 10:00", "amount": 1.234, "rate": 1.5}
    (tmp_path / "tx/new.jsonl").write_text(json.dumps(row))
    dataset = evtok.build(spec, tmp_path / "out", tokenizer=tokenizer)
    assert dataset.history(1).to_pylist()[0]["val_ids"] == small["val_ids"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"at": ["13.07.2025", "07.13.2025"]}, "'07.13.2025' is not a time"),
        ({"at": ["02/07/2025"]}, "no cell shows the order"),
        ({"amount": ["1,5", "2,5", "3.5"]}, "'3.5' leaves the column's decimal mark in doubt"),
    ],
)
def test_what_stays_in_doubt_is_refused(tokenizer, columns, message):
    with pytest.raises(evtok.EvtokError, match=message):
        encoded(tokenizer, **columns)


def test_a_small_appended_file_is_read_as_the_first_were(tmp_path):
    tokenizer = evtok.build(spec_for(tmp_path / "old", ROWS), tmp_path / "out").tokenizer
    evtok.append(spec_for(tmp_path / "new", ["9;02.07.2025 10:00;1.234;1.5"]), tmp_path / "out")
    (stored,) = evtok.open(tmp_path / "out").history(9).to_pylist()
    expected = encoded(tokenizer, at=[datetime(2025, 7, 2, 10)], amount=[1234])
    assert stored["val_ids"] == expected["val_ids"]
    assert stored["times"] == [datetime(2025, 7, 2, 10, tzinfo=UTC)]


def test_one_columns_comma_is_kept_off_a_column_of_points(tokenizer, tmp_path):
    spec = spec_for(tmp_path / "tx", ["9;02.07.2025 10:00;1,5;1.234"])
    with pytest.raises(evtok.SpecError, match="column 'rate': no cell shows whether"):
        evtok.build(spec, tmp_path / "out", tokenizer=tokenizer)


def test_neither_files_nor_threads_nor_tasks_change_the_bytes(tokenizer, tmp_path):
    assert formats_of(tokenizer) == [DAY_FIRST, COMMA, POINT]
    spec = spec_for(tmp_path / "tx", [], *([row] for row in ROWS))
    assert evtok.fit(spec, threads=3).to_json() == tokenizer.to_json()
    with ThreadPoolExecutor(1) as pool:
        built = evtok.build(spec, tmp_path / "out", executor=pool, tasks=3)
    assert built.tokenizer.to_json() == tokenizer.to_json()


PLAIN = [f"{i};2025-06-13 10:00;1.5;2" for i in range(4)]


@pytest.mark.parametrize(
    ("files", "keys", "expected"),
    [
        ([PLAIN], {}, None),
        ([ROWS, PLAIN], {}, None),
        ([ROWS, ["1;06.13.2025 10:00;1,5;1.5"]], {}, [COMMA, POINT]),
        ([ROWS], {"time_format": "%d.%m.%Y %X"}, [COMMA, POINT]),
        ([ROWS], {"numeric": ["amount"], "csv": {"decimal": ","}}, [DAY_FIRST, COMMA]),
    ],
)
def test_only_what_is_agreed_and_no_default_is_recorded(tmp_path, files, keys, expected):
    assert formats_of(evtok.fit(spec_for(tmp_path / "tx", *files, **keys))) == expected


@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
@pytest.mark.parametrize(
    ("old", "row", "keys", "expected"),
    [
        (ROWS, "1;02.07.2025 10:00;1.234;1.5", {}, [DAY_FIRST, COMMA, POINT]),
        (ROWS, "1;07.13.2025 10:00;1,5;1.5", {}, [COMMA, POINT]),
        (ROWS, PLAIN[0], {"name": "other", "numeric": ["rate"]}, [DAY_FIRST, COMMA, POINT]),
        (PLAIN, "1;13.07.2025 10:00;1,5;1.5", {}, None),
    ],
)
def test_an_extension_keeps_what_is_not_contradicted(tmp_path, old, row, keys, expected):
    parent = evtok.fit(spec_for(tmp_path / "old", old))
    spec = spec_for(tmp_path / "new", [row], **keys)
    assert formats_of(evtok.fit(spec, extend=parent)) == expected


@pytest.mark.parametrize(
    "damage", [{}, [1], [{}], [COMMA | {"decimal": ";"}], [DAY_FIRST | {"time_format": "%d"}]]
)
def test_a_damaged_record_is_refused(tokenizer, damage):
    stored = json.loads(tokenizer.to_json()) | {"column_formats": damage}
    with pytest.raises(evtok.EvtokError, match="cannot load the tokenizer"):
        evtok.Tokenizer.from_json(json.dumps(stored))


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("amnt", "add it, or rename 'amnt' if that is the one"),
        ("x", "its columns are 'id', 'at', 'rate', 'x'"),
    ],
)
def test_a_missing_column_is_the_requests_fault(tokenizer, name, advice):
    table = request(amount=[1.5])
    table[name] = table.pop("amount")
    for call in (
        lambda: tokenizer.batch({"tx": table}, at="2026-01-01"),
        lambda: tokenizer.encode({"tx": table}, until="2026-01-01"),
    ):
        with pytest.raises(evtok.SpecError) as caught:
            call()
        assert str(caught.value) == f"in the request, 'tx' has no column 'amount'; {advice}"


def test_mixed_values_are_not_advised_to_become_strings(tokenizer):
    # As a string, 1.234 would be over a thousand here.
    with pytest.raises(evtok.DataError, match="convert them to one, with None for"):
        encoded(tokenizer, amount=[1.234, "n/a"])
