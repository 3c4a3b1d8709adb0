"""What a window in the midst of a long history restates."""

import evtok
from tests.stream.helpers import BIRTH, PARTS, row, stream_spec, table

YEAR = 24 * 366  # In hours.


def windows(folder, rows, **options):
    """By entity: the tokens of each sliding window, as one text."""
    source = {"name": "events", "data": table(*rows), "time": "time", "long": PARTS, "static": True}
    dataset = evtok.build(stream_spec(source, output={"shards": 1}), folder / "out")
    spellings = {}
    for entity in {each["id"] for each in rows}:
        for event in dataset.tokens(entity)["events"]:
            spellings |= zip(event["ids"], event["tokens"], strict=True)
    found = {}
    for batch in dataset.batches("train", batch_size=1, shuffle=False, window="sliding", **options):
        text = " ".join(spellings[id_] for id_ in batch["input_ids"][0].tolist())
        found.setdefault(int(batch["entity_ids"][0]), []).append(text)
    return found


def test_a_window_restates_the_last_age_of_its_own_history(tmp_path):
    hours = [0, 1, 2, YEAR, YEAR + 1, YEAR + 2]
    rows = [row("visit", at=at, id=entity) for entity in range(20) for at in hours]
    rows += [row(*BIRTH, at=f"{2000 - entity}-01-01", id=entity) for entity in range(0, 20, 2)]
    found = windows(tmp_path, rows, max_events=1)
    for entity in range(20):
        ages = [[word for word in text.split() if "age" in word] for text in found[entity][-6:]]
        stated = [[f"<|age_{24 + entity + at // YEAR}|>"] for at in hours]
        assert ages == ([[]] * 6 if entity % 2 else stated)


def test_many_static_facts_are_cut_to_their_first(tmp_path):
    rows = [row(f"trait{i}", at=None) for i in range(500)] + [row("visit", at=i) for i in range(3)]
    found = windows(tmp_path, rows, max_events=1, max_profile_tokens=2)
    assert [text.split()[:3] for text in found[1]] == [["<|sos|>", "<|trait0|>", "<|trait1|>"]] * 3
    assert not any("trait2" in text for text in found[1])
