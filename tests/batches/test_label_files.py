"""Files of labels, of `at` and of `entities`, as people save them."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from tests.batches.data import build

IDS = ["007", "7", "K01"]
CLEAN = "id,time,label\n007,2025-05-15,0.5\n7,2025-05-02,1250.25\nK01,2025-05-02,2\n"
GERMAN = "id;time;label\n007;15.05.2025;0,5\n7;02.05.2025;1.250,25\nK01;02.05.2025;2\n"
# Each sample's id, label, row, and the last day of May that it knows.
SAMPLES = [("007", 0.5, 0, 14), ("7", 1250.25, 1, 1), ("K01", 2.0, 2, 1)]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    # One event is half an hour before midnight in Berlin, and the next half an hour after it.
    times = [datetime(2025, 5, d, h, 30, tzinfo=UTC) for d in (1, 14) for h in (21, 22)]
    rows = [{"id": id, "at": time, "kind": "a"} for id in IDS for time in times]
    source = {"name": "e", "data": pa.Table.from_pylist(rows), "time": "at", "categorical": "kind"}
    spec = {"entity": "id", "sources": [source], "splits": {"train": 1}, "min_events": 0}
    spec |= {"timezone": "Europe/Berlin", "fit_until": "2025-05-02"}
    return build(tmp_path_factory.mktemp("labelled") / "out", spec)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="l.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def samples(dataset, **options):
    (batch,) = dataset.batches(**options)
    last = batch["last_event_time"].view("datetime64[us]").tolist()
    assert {time.hour for time in last} == {21}
    days = [time.day for time in last]
    return sorted(zip(batch["uids"], batch["labels"], batch["label_rows"], days, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        GERMAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace("id,time,label", "ID, Time ,Label"),
        CLEAN.replace("2025-05-15", "5/15/2025").replace("2025-05-02", "5/2/2025"),
        CLEAN.replace("2025-05-15", "2025-05-14T22:00:00Z"),
        CLEAN.replace("2025-05-15", "1747260000").replace("2025-05-02", "1746136800"),
        "Ausfälle, Stand Mai\n\n" + GERMAN,
        "sep=;\r\n" + GERMAN.replace("\n", "\r\n"),
        GERMAN.replace("\n", "\n\n;;\n"),
        GERMAN.encode("utf-8-sig"),
        GERMAN.encode("utf-16"),
    ],
)
def test_labels_give_the_clean_files_samples(dataset, saved, text):
    assert samples(dataset, labels=saved(text)) == SAMPLES


def test_columns_with_other_names(dataset, saved):
    path = saved(GERMAN.replace("id;time;label", "Nr;Stichtag;Ausfall"))
    assert samples(dataset, labels=path, label_columns=["Nr", "Stichtag", "Ausfall"]) == SAMPLES
    with pytest.raises(evtok.SpecError, match=r"l\.csv.*label_columns.*'Nr', 'Stichtag'"):
        dataset.batches(labels=path)


def test_one_file_settles_the_dates_of_another(dataset, saved):
    header, first, *rest = GERMAN.splitlines(keepends=True)
    paths = [saved(header + first, "1.csv"), saved("", "2.csv"), saved(header + "".join(rest))]
    assert samples(dataset, labels=paths) == SAMPLES


def test_text_and_parquet_make_one_table(dataset, saved, tmp_path):
    rest = {"id": IDS[1:], "time": [datetime(2025, 5, 2)] * 2, "label": [1250.25, 2]}
    pq.write_table(pa.table(rest), tmp_path / "2.parquet")
    paths = [saved("id;time;label\n007;15.05.2025;0,5\n"), tmp_path / "2.parquet"]
    assert samples(dataset, labels=paths) == SAMPLES


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", " 0"], [1, 0]),
        (["TRUE", "false"], [True, False]),
        (["true", "0"], [True, False]),
        (["ja ", "nein"], ["ja", "nein"]),
        (["250.001", "V10"], ["250.001", "V10"]),
    ],
)
def test_the_type_of_the_labels(dataset, saved, cells, labels):
    path = saved("id;time;label\n" + "".join(f"7;15.05.2025;{cell}\n" for cell in cells))
    (batch,) = dataset.batches(labels=path, shuffle=False)
    assert repr(batch["labels"].tolist()) == repr(labels)


def test_the_filled_column_of_meds_is_the_label(dataset, saved):
    path = saved("subject_id;prediction_time;boolean_value;float_value\n007;15.05.2025;;0,5\n")
    assert samples(dataset, labels=path) == SAMPLES[:1]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("7;02.05.2025;1", r"line 4, column 'time': '02.05.2025'.*%d.%m.%Y.* or %m.%d.%Y"),
        ("7;15.05.2025;1\n7;31.02.2025;1", "line 5, column 'time': '31.02.2025' is not a time"),
        ("7;15.05.2025;1\n7;;1", "line 5 has no 'time'"),
        ("7;15.05.2025;1\n7;15.05.2025;1.250", "line 5, column 'label': '1.250' may have a"),
        ("7;15.05.2025;1\n7;15.05.2025;n/a", "line 5, column 'label': 'n/a' is not a label"),
        ("7;15.05.2025;1\n7;15.05.2025;#DIV/0!", "line 5, column 'label': '#DIV/0!' is not a"),
        ("NULL;15.05.2025;1", "line 4, column 'id': 'NULL' is no id"),
        ("4.11111E+15;15.05.2025;1", "line 4, column 'id': '4.11111E.15'.*rounded"),
        ("7;15.05.2025;1\n7;15.05.2025;1\nTotal", "line 6 has 1 of the 3 cells"),
    ],
)
def test_a_fault_is_named_with_its_file_line_and_value(dataset, saved, rows, words):
    with pytest.raises(evtok.DataError, match=r"l\.csv', " + words):
        dataset.batches(labels=saved(f"May\n\nid;time;label\n{rows}\n"))


def test_one_word_among_numbers_is_pointed_out(dataset, saved):
    with pytest.warns(evtok.EvtokWarning, match=r"l\.csv', line 4, column 'label': 'about 2'"):
        found = samples(dataset, labels=saved(CLEAN.replace(",2\n", ",about 2\n")))
    assert [label for _, label, _, _ in found] == ["0.5", "1250.25", "about 2"]


def test_an_empty_file_is_named(dataset, saved):
    with pytest.raises(evtok.DataError, match=r"l\.csv'.*empty"):
        dataset.batches(labels=saved(""))


def test_a_bad_cell_of_a_table_in_memory_is_quoted(dataset):
    with pytest.raises(evtok.DataError, match=r"row 0.*'15\.05\.2025' is not.*ISO 8601"):
        dataset.batches(labels={"id": ["7"], "time": ["15.05.2025"], "label": [1]})


def test_a_file_for_at(dataset, saved):
    (batch,) = dataset.batches(at=saved("Scores\n\n" + GERMAN))
    days = [time.day for time in batch["last_event_time"].view("datetime64[us]").tolist()]
    found = sorted(zip(batch["uids"], batch["at_rows"], days, strict=True))
    assert found == [(id, row, day) for id, _, row, day in SAMPLES]


@pytest.mark.parametrize("text", ["who\n007\n\nK01\n", "Due\n\nname;id\nA, B;007\nC;K01\n"])
@pytest.mark.parametrize("spell", [str, lambda path: path])
def test_a_file_for_entities(dataset, saved, text, spell):
    (batch,) = dataset.batches(entities=spell(saved(text)))
    assert sorted(batch["uids"]) == ["007", "K01"]


def test_the_first_of_a_list_of_ids_is_not_lost_as_a_header(dataset, saved):
    with pytest.raises(evtok.DataError, match=r"l\.csv' starts with 'K01'"):
        dataset.batches(entities=saved("K01\n007\n"))
