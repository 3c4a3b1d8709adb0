"""DBTokenizer: the worked examples, its errors, and its ways in and out."""

import copy
import json
import math
import pickle
import random
import sys

import numpy as np
import polars as pl
import pytest

import evtok
from evtok.dbtoken import DBTokenizer
from tests.stream.helpers import BIRTH, build, frame, row, spelled, stream_spec, table, trained
from tests.support.command import Command

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

LABS = frame(
    row(*BIRTH, at="1980-06-15"),
    row("lab", "hb", 13),
    row("lab", "glu", 98),
    row("lab", "hb", 12, at=1),
    row("lab", "hb", at="2024-01-09 09:00"),
)


def test_the_worked_sequence():
    assert spelled(trained(LABS, milestone_per_state={"default": "week"}), LABS) == (
        "<|sos|> <|age_43|> <|lab|> hb <|L1|> <|lab|> glu <|L0|> <|delta_time_0|> <|Q0|> "
        "<|ms_week_1|> <|lab|> hb <|L0|> <|delta_time_0|> <|Q1|> <|ms_week_2|> <|lab|> hb <|eos|>"
    )


@pytest.mark.parametrize(
    ("numbers", "n_bins", "edges"),
    [
        (range(1, 101), 10, [2.5, 15.5, 27.5, 39.5, 51.5, 63.5, 75.5, 87.5, 98.5]),
        (range(1, 101), 4, [2.5, 51.5, 98.5]),
        (range(1, 101), 2, [2.5]),
        ([0] * 8 + list(range(1, 13)), 5, [0.5, 3.5, 6.5, 10.5]),
    ],
)
def test_the_worked_edges(numbers, n_bins, edges):
    tokenizer = trained(frame(*(row("a", "x", each) for each in numbers)), n_bins=n_bins)
    assert tokenizer.numeric_params["a", "x"]["edges"] == edges


def test_the_default_ids():
    names = ["delta_time_0", "NUM", "Q0", "L0", "ms_week_1", "ms_month_1", "ms_day_1", "ms_12hr_0"]
    names += ["ms_8hr_0", "age_0", "ROW", "lab"]
    vocab = trained(LABS).vocab
    assert [vocab[f"<|{n}|>"] for n in names] == [3, 4, 5, 16, 27, 80, 92, 99, 101, 104, 225, 226]


def test_distributions_by_group_then_class_then_shape():
    rng = random.Random(1)
    skewed = [rng.lognormvariate(5, 1) for _ in range(300)]
    groups = {
        ("lab", "own"): (skewed, "minmax"),
        ("lab", "other"): (skewed, "gamma"),
        ("lab", "signed"): (range(-20, 20), "normal"),
        ("free", "skewed"): (skewed, "lognormal"),
        ("free", "few"): (skewed[:29], "normal"),
        ("free", "crowded"): ([100 - int(rng.expovariate(0.3)) for _ in range(300)], "minmax"),
    }
    data = frame(*(row(*key, x) for key, (numbers, _) in groups.items() for x in numbers))
    wanted = {"gamma": ["lab"], "minmax": ["lab", ("lab", "own")]}
    params = trained(data, num_type="continuous", distributions=wanted).numeric_params
    assert {key: params[key]["distribution"] for key in groups} == {
        key: name for key, (_, name) in groups.items()
    }


def test_scale_clamps_and_unscale_does_not():
    params = {"distribution": "normal", "mean": 10, "var": 4, "min_threshold": 6}
    params["max_threshold"] = 14
    assert DBTokenizer.scale(params, 20) == 2
    assert DBTokenizer.scale(params, 20, clip=False) == 5
    assert DBTokenizer.unscale(params, 5) == 20


def merges(texts, **options):
    data = frame(*(row("note", text) for text in texts))
    tokenizer = trained(data, text_mode_default="bpe", **options)
    return set(tokenizer.decode(range(256, tokenizer.vocab["<|sos|>"])))


@pytest.mark.parametrize(("sample", "count"), [(None, 40), (1, 1), (7, 7), (0.25, 10), (1.0, 40)])
def test_bpe_is_trained_on_a_sample(sample, count):
    texts = [first + second for first in "abcde" for second in "stuvwxyz"]
    found = merges(texts, bpe_training_sample=sample)
    assert len(found) == count
    assert found <= set(texts)


def test_the_seed_chooses_the_sample():
    texts = [first + second for first in "abcde" for second in "stuvwxyz"]
    first, again, other = (
        merges(texts, bpe_training_sample=7, bpe_training_seed=seed) for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("method", ["encode", "encode_arrays", "encode_debug", "save"])
def test_an_untrained_tokenizer_says_so(method):
    with pytest.raises(RuntimeError, match="train"):
        getattr(DBTokenizer(), method)("unused" if method == "save" else LABS)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"num_type": "binned"}, ValueError, "binned"),
        ({"milestone_per_state": {"default": "hourly"}}, ValueError, "hourly"),
        ({"time_scales": [60, 10]}, ValueError, "sorted"),
        ({"time_scales": [60], "time_scale_names": ["a"]}, ValueError, "length 2"),
        ({"concept_splitters": {"a": ""}}, ValueError, "delimiter"),
        ({"concept_splitters": {"a": 3}}, TypeError, "delimiter"),
        ({"concept_splitters": ["a"]}, TypeError, "dict"),
    ],
)
def test_bad_arguments(options, error, words):
    with pytest.raises(error, match=words):
        DBTokenizer(**options)


def test_a_missing_column_is_named():
    with pytest.raises(ValueError, match="numeric_value"):
        trained(LABS.drop("numeric_value"))


@pytest.mark.parametrize("unseen", [row("vital", "hb", at=-1), row("lab", "k", at=-1)])
def test_what_was_never_seen_is_named_with_its_row(unseen):
    tokenizer, data = trained(LABS), pl.concat([LABS, frame(unseen)])
    with pytest.raises(KeyError, match=f"'{unseen['class']}'.*'{unseen['text_value']}', in row 5"):
        tokenizer.encode(data)
    assert "<|unk|>" in tokenizer.encode_debug(data)["tokens"][5]


def test_arrays_equal_the_lists():
    data = pl.concat([frame(row("lab", "hb", 12.5, id=2)), LABS])
    tokenizer = trained(data, num_type="continuous", level_threshold=0)
    ids, values, rows = tokenizer.encode_arrays(data, return_row_idx=True)
    assert (ids.dtype, values.dtype, rows.dtype) == (np.int32, np.float64, np.int64)
    id_list, value_list = tokenizer.encode(data)
    assert ids.tolist() == id_list
    np.testing.assert_array_equal(values, value_list)
    assert [not math.isnan(each) for each in value_list] == [each == 4 for each in id_list]
    assert rows.tolist() == [-1, *[1] * 4, *[2] * 3, *[3] * 5, *[4] * 4, -1, -1, *[5] * 3, -1]
    assert trained(data).encode_arrays(data)[1] is None


@pytest.mark.slow
@pytest.mark.parametrize("chunks", [1, 3])
def test_concepts_are_told_apart_in_a_long_frame(chunks):
    """Texts share their size and start, a text has several classes, and "" is not null."""
    texts = [None, "", "a", *(f"serum glucose {i:05}" for i in range(40_000))]
    draw = random.Random(0)
    rows = [
        (draw.choice("xy"), texts[draw.randrange(draw.choice([5, len(texts)]))])
        for _ in range(90_000)
    ]
    data = frame(*(row(kind, text, id=-(i // 1000)) for i, (kind, text) in enumerate(rows)))
    parts = [pl.DataFrame(part.to_dict(as_series=False)) for part in data.iter_slices(30_000)]
    data = pl.concat(parts, rechunk=chunks == 1)
    tokenizer = trained(data, text_mode_default="concept", namespace_concepts_by_class=True)
    wanted = []
    for start in reversed(range(0, len(rows), 1000)):
        wanted.append("<|sos|>")
        for kind, text in rows[start : start + 1000]:
            wanted += [f"<|{kind}|>"] + [f"{kind}:{text}"] * (text is not None)
        wanted.append("<|eos|>")
    assert tokenizer.decode(tokenizer.encode(data)[0]) == wanted


@pytest.mark.parametrize("indent", [None, 1, 2])
def test_a_file_that_was_laid_out_anew_encodes_alike(indent):
    data = frame(row("tokens", "a"), row("spec", "b", at=1))
    tokenizer = trained(data)
    text = json.dumps(json.loads(tokenizer.tokenizer.to_json()), indent=indent)
    again = DBTokenizer.from_tokenizer(evtok.Tokenizer.from_json(text))
    assert (again.vocab, again.encode(data)) == (tokenizer.vocab, tokenizer.encode(data))


def test_an_empty_frame_has_no_tokens():
    tokenizer = trained(LABS)
    assert tokenizer.encode(LABS[:0]) == ([], None)
    assert tokenizer.encode_debug(LABS[:0])["tokens"].to_list() == []
    assert tokenizer.decode_to_dataframe([]).shape == (0, 5)


def saved_and_loaded(tokenizer, folder):
    tokenizer.save(folder / "tok")
    return DBTokenizer.load(folder / "tok")


@pytest.mark.parametrize(
    "clone",
    [saved_and_loaded, lambda t, _: pickle.loads(pickle.dumps(t)), lambda t, _: copy.deepcopy(t)],
)
def test_a_copy_encodes_and_trains_alike(clone, tmp_path):
    options = {
        "text_mode_overrides": {("lab", "glu"): "bpe", "007": "concept"},
        "concept_splitters": {"lab": (1, None)},
        "distributions": {"gamma": ["lab", ("lab", "hb")]},
        "time_scales": [3600.0],
        "time_scale_names": ["1", "long"],
        "bpe_training_sample": 1.0,
        "compat": False,
    }
    tokenizer = trained(LABS, **options)
    expected = tokenizer.encode(LABS)
    other = clone(tokenizer, tmp_path)
    assert other.encode(LABS) == expected
    assert {name: getattr(other, name) for name in options} == options
    other.train(LABS)
    assert other.tokenizer == tokenizer.tokenizer


@pytest.mark.parametrize(
    "options",
    [
        {"time_scales": 3600},
        {"time_scale_names": "any"},
        {"distributions": {"gamma": 50912, "minmax": {"class": "lab", "text": 7}}},
        {"concept_splitters": {"lab": "0"}},
        {"text_mode_overrides": {"lab": "bpe"}, "state_transitions": {"in": "lab"}},
    ],
    ids=str,
)
def test_a_dataset_loads_whatever_shorthand_its_spec_used(project, options):
    dataset = build(project, stream_spec(tokenizer=options), events=table(*LABS.to_dicts()))
    ids, _ = DBTokenizer.load(dataset.folder).encode(LABS)
    assert ids == dataset.rows()["1"]["input_ids"]


def test_another_scheme_is_refused():
    source = {"name": "events", "data": LABS, "time": "time", "categorical": ["class"]}
    tokenizer = evtok.fit({"entity": "id", "sources": [source]})
    with pytest.raises(ValueError, match="'kvt'"):
        DBTokenizer.from_tokenizer(tokenizer)
    with pytest.raises(ValueError, match="'kvt'"):
        tokenizer.decode_events([0])


def test_training_and_encoding_spare_the_import_of_pandas(tmp_path):
    pytest.importorskip("pandas")
    LABS.write_ipc(tmp_path / "labs.arrow")
    script = """
import sys
import polars as pl
from evtok.dbtoken import DBTokenizer

labs, tokenizer = pl.read_ipc("labs.arrow"), DBTokenizer()
tokenizer.train(labs)
tokenizer.encode(labs, return_row_idx=True)
print("pandas" in sys.modules)
"""
    assert Command([sys.executable, "-c", script], tmp_path).run().stdout.split()[-1] == "False"
