"""The privacy floor on the BPE models of kvt and stream, and training them under a cap."""

import base64
import json
import random

import pytest

import evtok
from bench.shapes import random_words
from tests.model import bpe
from tests.support.dataset import snapshot
from tests.support.project import events, source, spec_of
from tests.support.workloads import SMALLEST_CAP

KINDS = {"kvt": ("byte_level", 2), "stream": ("tiktoken", 1)}
SENTENCE = "the patient was seen today and is well with no pain at rest or on walking café"
SECRETS = ["Zyxwaq", "Jqvhuz", "Кузнецов", "薔薇"]
every_scheme = pytest.mark.parametrize("scheme", KINDS)


def notes(seed, entities=30):
    """Pairs of an entity and a text. Some words are common, and others belong to a few."""
    draw = random.Random(seed)
    words = SENTENCE.split()
    words += ["".join(draw.choices("aeinrst", k=draw.randint(2, 7))) for _ in range(60)]
    weights = [1 / (1 + rank) for rank in range(len(words))]
    return [
        (draw.randrange(entities), " ".join(draw.choices(words, weights, k=4))) for _ in range(250)
    ]


def write(project, scheme, rows, floor, **options):
    ids, texts = zip(*rows, strict=True)
    threshold = "cardinality_threshold" if scheme == "kvt" else "text_mode_threshold"
    options |= {threshold: 1} | ({} if floor is None else {"min_entities": floor})
    spec = spec_of(source("events.parquet", text=["note"]), scheme=scheme, tokenizer=options)
    project.write_spec(spec, events=events(id=ids, note=texts))


def build(project, *flags, out="out"):
    project.evtok.run("build", "spec.yaml", "-o", out, *flags)
    return project.folder / out


def stored_model(folder):
    """The bytes of each token, those of the tokens that encoding does without, and all else."""
    stored = json.loads((folder / "tokenizer.json").read_bytes())
    if stored["spec"]["scheme"] == "stream":
        tokens = [base64.b64decode(line.split()[0]) for line in stored["bpe"].splitlines()]
    else:
        model = evtok.BPE.from_text(stored["bpe"])
        tokens = bpe.SPECIALS + [model.decode_bytes([id_]) for id_ in range(3, len(model))]
    return tokens, {tokens[id_] for id_ in stored.get("bpe_unseen", [])}, stored


@pytest.mark.slow
@every_scheme
@pytest.mark.parametrize("floor", [1, 2, 3, 11])
def test_the_model_is_the_oracle_s(project, scheme, floor):
    rows = [*notes(floor), (0, f"well {SECRETS[2]}"), (1, f"{SECRETS[3]} {SECRETS[2]}")]
    write(project, scheme, rows, floor)
    tokens, unseen, stored = stored_model(build(project))
    owners, texts = zip(*rows, strict=True)
    expected = bpe.Model(texts, 4096, *KINDS[scheme], owners, floor)
    assert tokens == expected.tokens
    assert unseen == set(tokens) - expected.seen - set(bpe.SPECIALS)
    assert ("(BPE)" in stored.get("held_back", {})) == (floor > 1)


@every_scheme
@pytest.mark.parametrize("floor", [None, 11])
@pytest.mark.parametrize("reached", [False, True])
def test_a_word_is_learned_only_if_enough_entities_have_it(project, scheme, floor, reached):
    k = floor or 2
    rows = (
        notes(0)
        + [(entity, f"seen {word} {word}") for word in SECRETS for entity in range(k - 1 + reached)]
        * 20
    )
    write(project, scheme, rows, floor)
    tokens, unseen, _ = stored_model(build(project))
    assert [f" {word}".encode() in tokens for word in SECRETS] == [reached] * len(SECRETS)
    if reached:
        return
    used = set(tokens) - unseen - set(bpe.SPECIALS)
    for token in used | set(tokens[259:]):
        assert len({entity for entity, text in rows if token in text.encode()}) >= k


@every_scheme
def test_one_entity_s_rare_script_leaves_no_trace(project, scheme):
    models = []
    for name, extra in ("without", []), ("with", [(3, SECRETS[2] + SECRETS[3])] * 50):
        write(project, scheme, notes(5) + extra, None)
        folder = build(project, out=name)
        models.append(stored_model(folder)[:2])
    assert models[0] == models[1]
    fields = evtok.open(folder).manifest["splits"]["train"]["fields"]
    assert sum(field["unknown"] for field in fields.values()) >= 50


@every_scheme
def test_a_sample_keeps_to_the_floor_too(project, scheme):
    rows = notes(1) + [(7, f"{SECRETS[1]} {i}") for i in range(200)]
    write(project, scheme, rows, None, sample_size=150)
    tokens, _, _ = stored_model(build(project))
    assert b" the" in tokens
    assert not [token for token in tokens[259:] if token in SECRETS[1].encode()]


@pytest.mark.slow
@every_scheme
def test_neither_the_cap_nor_threads_change_the_model(project, scheme):
    texts = random_words(25_000, seed=1).to_pylist()
    size = {"bpe_vocab_size": 1500} if scheme == "kvt" else {"final_vocab_size": 1500}
    write(project, scheme, [(i % 500, text) for i, text in enumerate(texts)], 11, **size)
    capped = build(project, *SMALLEST_CAP, out="capped")
    assert snapshot(capped) == snapshot(build(project, "--threads", "3"))
