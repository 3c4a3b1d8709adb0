"""Generation under Transformers, judged by models of known odds, and by meds-evaluation."""

from datetime import datetime, timedelta

import meds
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import torch
import transformers
from meds_evaluation.evaluate import evaluate_binary_classification
from meds_evaluation.schema import PredictionSchema

import evtok
import evtok.hf
from examples.training import zero_shot
from tests.stream.helpers import START
from tests.stream.test_generation import assert_allowed, clinic_spec, ids_of

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

DAY, TEN_DAYS = "<|delta_time_1d|>", "<|delta_time_1d_x10|>"
DEATH = "<|MEDS_DEATH|>"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return evtok.build(clinic_spec(), tmp_path_factory.mktemp("clinic") / "out")


def llama(tokenizer, spare=0):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(
        vocab_size=tokenizer.sizes["input_ids"] + spare,
        num_attention_heads=1,
        max_position_embeddings=128,
        **sizes,
    )
    return transformers.LlamaForCausalLM(config)


def with_odds(tokenizer, odds):
    """A model with these weights wherever they are allowed, and next to none for other tokens."""
    model = llama(tokenizer)
    model.lm_head = torch.nn.Linear(8, tokenizer.sizes["input_ids"]).requires_grad_(False)
    model.lm_head.weight.zero_()
    model.lm_head.bias.fill_(-60)
    for token, weight in odds.items():
        model.lm_head.bias[tokenizer.vocab()[token]] = np.log(weight)
    return model


def labels_at(*days, subjects=None):
    times = [START + timedelta(days=day) for day in days]
    subjects = subjects or [0] * len(days)
    truth = [i % 2 == 0 for i in range(len(days))]
    return pa.table({"subject_id": subjects, "prediction_time": times, "boolean_value": truth})


@pytest.mark.parametrize(
    "options", [{"do_sample": True, "top_k": 0}, {"num_beams": 3}], ids=["sampled", "beams"]
)
def test_an_untrained_model_keeps_to_the_grammar(dataset, options):
    tokenizer = dataset.tokenizer
    output = llama(tokenizer, spare=5).generate(
        torch.full((2, 1), tokenizer.bos_id),
        logits_processor=[evtok.hf.LogitsProcessor(tokenizer)],
        pad_token_id=tokenizer.pad_id,
        eos_token_id=tokenizer.eos_id,
        min_new_tokens=30,
        max_new_tokens=30,
        num_return_sequences=3,
        **options,
    )
    assert output.shape == (6, 31)
    assert_allowed(tokenizer, output.tolist())
    meds.DataSchema.validate(tokenizer.decode_events(output, format="meds"))


@pytest.mark.parametrize(
    ("future", "waited", "ending"),
    [
        (f"{DAY} <|RX|>", None, "unfinished"),
        (f"{TEN_DAYS} {DEATH}", None, "outcome"),
        (f"{TEN_DAYS} {DAY} {DEATH}", None, "horizon"),
        (f"{TEN_DAYS} {DAY} {DEATH}", [86400.0], "outcome"),
        (f"{TEN_DAYS} {DAY} {DEATH}", [timedelta(hours=23)], "horizon"),
        (f"{TEN_DAYS} {DEATH}", [np.nan], "outcome"),
        (f"{DEATH} MEDS_DEATH {TEN_DAYS} {TEN_DAYS}", None, "outcome"),
        (f"<|eos|> {DEATH}", None, "eos"),
        (f"<|sos|> {DEATH}", None, "eos"),
    ],
)
def test_a_row_ends_at_what_it_meets_first(dataset, future, waited, ending):
    prompt = f"<|pad|> <|sos|> {DEATH} MEDS_DEATH {TEN_DAYS} <|RX|> RX//a"
    ids = torch.tensor([ids_of(dataset.tokenizer, f"{prompt} {future}")])
    goal = {"horizon": timedelta(days=10), "outcome": DEATH, "waited": waited}
    rule = evtok.hf.StoppingRule(dataset.tokenizer, 7, **goal)
    assert rule(ids[:, :7], None).tolist() == [False]
    assert rule(ids, None).tolist() == [ending != "unfinished"]
    assert rule.endings(ids).tolist() == [ending]


@pytest.mark.parametrize(
    "options", [{}, {"gap_edges": None}, {"gap_edges": None, "num_seq": "fused"}], ids=str
)
def test_no_event_falls_in_the_time_that_a_prompt_has_waited(options):
    tokenizer = evtok.fit(clinic_spec(**options))
    waited = np.array([0, 0.5, 1, 9.9, 27, 365]) * 86400
    prompts = torch.tensor([ids_of(tokenizer, "<|sos|> <|RX|> RX//a")] * len(waited))
    rule = evtok.hf.StoppingRule(tokenizer, 3, outcome=["<|RX|>", "<|LAB|>"], waited=waited)
    output = llama(tokenizer).generate(
        prompts,
        logits_processor=[evtok.hf.LogitsProcessor(tokenizer, rule)],
        stopping_criteria=[rule],
        pad_token_id=tokenizer.pad_id,
        eos_token_id=tokenizer.eos_id,
        do_sample=True,
        max_new_tokens=40,
        num_return_sequences=20,
    )
    assert_allowed(tokenizer, output.tolist())
    events = pl.DataFrame(tokenizer.decode_events(output[:, 3:]))
    least = waited[events["history"] // 20]
    if options:  # No bin is longer than the longest gap in training.
        least = np.minimum(least, 28 * 86400 - 1)
    assert len(events) > 50
    assert (events["time"].dt.epoch("us").to_numpy() / 1e6 > least).all()


def test_the_probability_is_the_models_own(dataset):
    """Ten days after the last event comes death or a drug. The labels are 7 days and 1 after it."""
    odds = {TEN_DAYS: 1e-4, DEATH: 1, "<|RX|>": 3, "RX//a": 1, "MEDS_DEATH": 1, "<|eos|>": 1e-12}
    model = with_odds(dataset.tokenizer, odds)
    model.generation_config.top_k = 1
    asked = {"outcome": DEATH, "samples": 400, "max_new_tokens": 2}
    with pytest.warns(evtok.EvtokWarning, match="neither the outcome nor the horizon"):
        table, endings = evtok.hf.predict(model, dataset, labels_at(9, 3), horizon="3d", **asked)
    first, second = endings.to_pylist()
    assert first["outcome"] + first["unfinished"] == second["horizon"] == 400
    assert table["predicted_boolean_probability"].to_pylist() == [
        pytest.approx(0.25, abs=0.07),
        0,
    ]
    assert model.training


@pytest.mark.parametrize(
    "settings",
    [{"min_p": 0.9}, {"typical_p": 0.1}, {"epsilon_cutoff": 0.4}, {"repetition_penalty": 9.0}],
    ids=str,
)
def test_a_checkpoints_settings_do_not_bend_the_odds(dataset, settings):
    model = with_odds(dataset.tokenizer, {TEN_DAYS: 1e-4, DEATH: 10, "<|RX|>": 30})
    model.generation_config = transformers.GenerationConfig(do_sample=True, **settings)
    asked = {"outcome": DEATH, "horizon": "3d", "samples": 400, "max_new_tokens": 2}
    table, _ = evtok.hf.predict(model, dataset, labels_at(9), **asked)
    assert table["predicted_boolean_probability"][0].as_py() == pytest.approx(0.25, abs=0.07)


@pytest.mark.parametrize(
    ("options", "facts"),
    [
        ({}, ["<|RX|> RX//a", "<|RX|> <|unk|>", "<|LAB|> <|unk|>"]),
        ({"hash_buckets": 1}, ["<|RX|> RX//a", "<|RX|> <|hash_0|>", "<|LAB|> <|hash_0|>"]),
        ({"fuse_class_to_concept": True}, ["<|RX:RX//a|>", "<|RX|> <|unk|>", "<|LAB:LAB//hb|>"]),
    ],
    ids=["plain", "hashed", "fused"],
)
def test_a_pattern_of_a_whole_class_takes_its_rare_codes(options, facts):
    tokenizer = evtok.fit(clinic_spec(**options))
    rule = evtok.hf.StoppingRule(tokenizer, 1, outcome="RX//*")
    rows = [ids_of(tokenizer, f"<|sos|> {fact}") for fact in facts]
    assert rule.endings(rows).tolist() == ["outcome", "outcome", "unfinished"]


def test_a_prompt_ends_with_what_was_known_at_its_time(dataset):
    model, inputs = llama(dataset.tokenizer), []
    model.model.embed_tokens.register_forward_pre_hook(lambda _, given: inputs.append(given[0]))
    asked = {"outcome": DEATH, "horizon": "1d", "samples": 1, "max_new_tokens": 1}
    evtok.hf.predict(model, dataset, labels_at(1.5, 29), **asked)
    short, long = sorted(inputs[0].tolist(), key=lambda ids: ids[0] != dataset.tokenizer.pad_id)
    known = [id_ for id_ in short if id_ != dataset.tokenizer.pad_id]
    assert short[-len(known) :] == known == long[: len(known)]
    assert dataset.tokenizer.elapsed([short, long])[0][-1] == 86400
    assert dataset.tokenizer.elapsed([short, long])[1][-1] == 2 * 86400


def test_the_table_is_what_meds_evaluation_scores(dataset):
    model = with_odds(dataset.tokenizer, {"<|eos|>": 1})
    labels = labels_at(40, 5, 1, 0, 2, subjects=[3, 0, 99, 3, 1])
    with pytest.warns(evtok.EvtokWarning, match="no history: 1"):
        table, endings = evtok.hf.predict(
            model, dataset, labels, outcome="LAB//*", horizon=3600, samples=3, batch_size=3
        )
    PredictionSchema.validate(table)
    assert table.select(labels.column_names) == labels.take([0, 1, 3, 4])
    assert endings.select(["label_row", "eos"]).to_pydict() == {
        "label_row": [0, 1, 3, 4],
        "eos": [3] * 4,
    }
    scores = evaluate_binary_classification(pl.DataFrame(table))
    assert scores["samples_equally_weighted"]["roc_auc_score"] == 0.5


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ({"outcome": "LAB//x*"}, "no token matches"),
        ({"outcome": [10**6]}, "ids are from 0"),
        ({"outcome": []}, "needs an outcome"),
        ({"outcome": None}, "ids or patterns"),
        ({"outcome": [4.5]}, "ids or patterns"),
        ({"samples": 2.5}, "`samples` must be"),
        ({"horizon": "1M"}, "no length of time"),
        ({"max_length": 100, "max_new_tokens": 100}, "context of 128"),
        ({"labels": labels_at(1).set_column(2, "label", pa.array([2]))}, "booleans"),
        ({"labels": labels_at(1, subjects=[99])}, "no label has a history"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_questions(dataset, options, naming):
    asked = {"labels": labels_at(1), "outcome": DEATH, "horizon": "1d"} | options
    with pytest.raises(evtok.EvtokError, match=naming):
        evtok.hf.predict(llama(dataset.tokenizer), dataset, **asked)


def test_the_zero_shot_example_learns_who_comes_back(tmp_path):
    """Those who are sent home stay away for a year, and the others are back in ten days."""
    rng, rows = np.random.default_rng(0), []
    for subject in range(40):
        time = datetime(2020, 1, 1, 9)
        for place in [*rng.choice(["HOME", "REHAB"], 3), "HOME"]:
            rows.append((subject, time, "HOSPITAL_ADMISSION//URGENT"))
            rows.append((subject, time + timedelta(days=2), f"HOSPITAL_DISCHARGE//{place}"))
            time += timedelta(days=365 if place == "HOME" else 12)
    for name in ("data/train", "metadata"):
        (tmp_path / name).mkdir(parents=True)
    events = pl.DataFrame(rows, ["subject_id", "time", "code"], orient="row")
    events.write_parquet(tmp_path / "data/train/0.parquet")
    splits = pl.DataFrame({"subject_id": range(40), "split": ["train"] * 37 + ["held_out"] * 3})
    splits.write_parquet(tmp_path / "metadata/subject_splits.parquet")

    assert zero_shot.main(str(tmp_path), str(tmp_path / "out"), 30, 10)["roc_auc_score"] > 0.9
