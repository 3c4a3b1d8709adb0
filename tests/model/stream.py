"""The stream scheme. A token is its spelling, or the bytes of a BPE token, and then its value."""

import math
from collections import defaultdict
from datetime import timedelta
from itertools import accumulate, groupby, pairwise
from zoneinfo import ZoneInfo

from tests.model import bpe
from tests.model.stream_numbers import Bins, Levels, Scaling, edges_of

DEFAULTS = {
    "text_mode_default": "auto",
    "text_mode_overrides": [],
    "text_mode_threshold": 64,
    "concept_splitters": {},
    "fuse_class_to_concept": False,
    "namespace_concepts_by_class": False,
    "num_type": "discrete",
    "num_seq": "factored",
    "n_bins": 10,
    "level_threshold": 10,
    "bin_clip_min": 1,
    "bin_clip_max": 99,
    "continuous_clip_min": 1,
    "continuous_clip_max": 99,
    "continuous_clip_values": True,
    "distributions": {},
    "final_vocab_size": 4096,
    "time_scales": [],
    "state_transitions": {},
    "initial_state": "default",
    "milestone_per_state": {},
    "milestone_shift_start": 7,
    "compat": False,
}
MILESTONES = {"week": (1, 53), "month": (1, 12), "day": (1, 7), "12hr": (0, 1), "8hr": (0, 2)}


def marker(name):
    return f"<|{name}|>"


def cut(text, splitter):
    if isinstance(splitter, str):
        return text.split(splitter)
    return [text[start:end] for start, end in pairwise([0, *accumulate(splitter[:-1]), None])]


class Tokenizer:
    def __init__(self, spec, histories):
        vars(self).update(DEFAULTS | spec["tokenizer"])
        self.zone = ZoneInfo(spec.get("timezone", "UTC"))
        self.fused, self.continuous = self.num_seq == "fused", self.num_type == "continuous"
        self.overrides = {(o["class"], o.get("text")): o["mode"] for o in self.text_mode_overrides}
        facts = [fact for each in histories for event in each.events for fact in event.facts]
        self.modes = {kind: self.class_mode(kind, facts) for kind in {f.kind for f in facts}}
        self.groups = self.fit_groups(facts)
        self.gaps = self.fit_gaps(histories)
        self.listed = set(self.control_tokens()) | set(self.data_tokens(facts))
        self.bpe = self.fit_bpe(facts)

    def class_mode(self, kind, facts):
        texts = {fact.text for fact in facts if fact.kind == kind and not fact.declared}
        if (kind, None) in self.overrides:
            return self.overrides[kind, None]
        if kind in self.concept_splitters or not texts:
            return "concept"
        if self.text_mode_default != "auto":
            return self.text_mode_default
        return "bpe" if len(texts) > self.text_mode_threshold else "concept"

    def mode(self, fact):
        if fact.text is not None and (fact.kind, fact.text) in self.overrides:
            return self.overrides[fact.kind, fact.text]
        if fact.declared and (fact.kind, None) not in self.overrides:
            return "concept"
        return self.modes.get(fact.kind, "concept")

    def pieces(self, fact):
        """No pieces unless its text is a concept."""
        if fact.text is None or self.mode(fact) != "concept":
            return []
        parts = cut(fact.text, self.concept_splitters.get(fact.kind, [None]))
        named = [f"{fact.kind}:{part}" for part in parts]
        plain = named if self.namespace_concepts_by_class else parts
        return [marker(named[0]), *plain[1:]] if self.fuse_class_to_concept else plain

    def fit_numbers(self, numbers, distribution):
        if not self.continuous:
            clip = self.bin_clip_min / 100, self.bin_clip_max / 100
            return Bins(edges_of(sorted(numbers), self.n_bins, clip))
        clip = self.continuous_clip_min / 100, self.continuous_clip_max / 100
        return Scaling(sorted(numbers), clip, distribution, self.continuous_clip_values)

    def fit_group(self, kind, text, numbers):
        if len(set(numbers)) <= self.level_threshold:
            return Levels(sorted(set(numbers)), rounds_up=self.compat)
        subjects = [{"class": kind, "text": text}, kind]
        names = (name for s in subjects for name, some in self.distributions.items() if s in some)
        return self.fit_numbers(numbers, next(names, None))

    def fit_groups(self, facts):
        numbers = defaultdict(list)
        for fact in facts:
            if fact.number is not None:
                numbers[fact.kind, fact.text].append(fact.number)
        return {key: self.fit_group(*key, values) for key, values in numbers.items()}

    def band(self, seconds):
        return sum(limit < seconds for limit in self.time_scales)

    def fit_gaps(self, histories):
        gaps = []
        for history in histories:
            times = [event.time for event in history.events if event.time and event.facts]
            gaps += [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
        gaps = [gap for gap in (map(math.trunc, gaps) if self.compat else gaps) if gap > 0]
        bands = range(len(self.time_scales) + 1) if gaps else []
        shares = [[gap for gap in gaps if self.band(gap) == band] for band in bands]
        return [self.fit_numbers(some if len(some) > 1 else gaps, "lognormal") for some in shares]

    def control_tokens(self):
        bins = [f"Q{i}" for i in range(self.n_bins + 1)]
        gaps = [f"delta_time_{band}" for band in range(len(self.time_scales) + 1)]
        names = ["sos", "eos", "pad", "NUM", "ROW", *gaps, *bins]
        names += [f"L{i}" for i in range(self.level_threshold + 1)]
        names += [f"ms_{k}_{i}" for k, (a, b) in MILESTONES.items() for i in range(a, b + 1)]
        names += [f"age_{i}" for i in range(121)]
        if self.fused and not self.continuous:
            names += [f"{gap}_{code}" for gap in gaps for code in bins]
        return map(
            marker, names if self.compat else [*names, "unk_class", "unk", "word", "unk_text"]
        )

    def data_tokens(self, facts):
        for fact in facts:
            pieces, group = self.pieces(fact), self.groups.get((fact.kind, fact.text))
            yield from [marker(fact.kind), *pieces]
            if self.fused and pieces and isinstance(group, Levels):
                yield from (f"{pieces[-1]}::L{i}" for i in range(len(group.values)))
            if self.fused and pieces and isinstance(group, Bins):
                yield from (f"{pieces[-1]}::Q{i}" for i in range(self.n_bins + 1))

    def fit_bpe(self, facts):
        texts = [fact.text for fact in facts if fact.text and self.mode(fact) == "bpe"]
        texts += [fact.word for fact in facts if fact.word]
        model = bpe.Model(texts, self.final_vocab_size - len(self.listed), "tiktoken", 1)
        self.seen = model.seen
        return model

    def encode(self, history):
        """The tokens of each event."""
        writer = Writer(self, history.birth)
        events = [writer.event(event) for event in history.events]
        events[0].insert(0, (marker("sos"), None))
        events[-1].append((marker("eos"), None))
        return events


def factored(code):
    return (marker(code), None) if isinstance(code, str) else (marker("NUM"), code)


class Writer:
    def __init__(self, tokenizer, birth):
        self.rules, self.birth, self.state = tokenizer, birth, tokenizer.initial_state
        self.previous = self.age = self.epoch = None

    def wall(self, time):
        return time.astimezone(self.rules.zone).replace(tzinfo=None)

    def known(self, spelling, fallback):
        if spelling in self.rules.listed:
            return spelling, None
        return marker("ROW" if self.rules.compat else fallback), None

    def gap(self, seconds):
        rules = self.rules
        name = f"delta_time_{rules.band(seconds)}"
        if not rules.gaps:
            return [] if rules.compat else [(marker(name), None)]
        code = rules.gaps[rules.band(seconds)].code(seconds)
        if not rules.fused:
            return [(marker(name), None), factored(code)]
        return [(marker(name), code) if rules.continuous else (marker(f"{name}_{code}"), None)]

    def period(self, kind, wall):
        """A milestone's name, and what is the same throughout its period."""
        if kind == "week":
            return f"week_{wall.isocalendar().week}", wall.isocalendar()[:2]
        if kind == "month":
            return f"month_{wall.month}", (wall.year, wall.month)
        if kind == "daily":
            return f"day_{wall.isoweekday()}", wall.date()
        shifted = wall - timedelta(hours=self.rules.milestone_shift_start)
        index = shifted.hour // int(kind.removesuffix("hr"))
        return f"{kind}_{index}", ((wall if self.rules.compat else shifted).date(), index)

    def milestone(self, wall):
        kind = self.rules.milestone_per_state.get(self.state, "none")
        if kind == "none":
            return []
        before, (name, self.epoch) = self.epoch, self.period(kind, wall)
        return [] if before == self.epoch else [(marker(f"ms_{name}"), None)]

    def new_age(self, wall):
        born = self.wall(self.birth)
        age = wall.year - born.year - ((wall.month, wall.day) < (born.month, born.day))
        if self.rules.compat:
            age = (wall - born) // timedelta(days=365)
        if age == self.age or not 0 <= age <= 120:
            return []
        self.age = age
        return [(marker(f"age_{age}"), None)]

    def passing(self, time):
        start, self.previous = self.previous or time, time
        gap = self.wall(time) - self.wall(start) if self.rules.compat else time - start
        tokens = []
        if gap > timedelta(0):
            tokens = self.gap(gap.total_seconds()) + self.milestone(self.wall(time))
        return tokens + (self.new_age(self.wall(time)) if self.birth else [])

    def spelled(self, text):
        rules, tokens = self.rules, []
        for token in (rules.bpe.tokens[id_] for id_ in rules.bpe.encode(text or "")):
            whole = rules.compat or token in rules.seen
            tokens += [token] if whole else [bytes([byte]) for byte in token]
        runs = groupby(tokens, lambda token: rules.compat or token in rules.seen)
        kept = (list(run) if known else [marker("unk_text")] for known, run in runs)
        return [(token, None) for run in kept for token in run]

    def phrase(self, fact):
        rules, pieces = self.rules, self.rules.pieces(fact)
        holds_class = rules.fuse_class_to_concept and pieces and pieces[0] in rules.listed
        tokens = [] if holds_class else [self.known(marker(fact.kind), "unk_class")]
        if pieces:
            return tokens + [self.known(piece, "unk") for piece in pieces]
        return tokens + self.spelled(fact.text)

    def fact(self, fact):
        rules, tokens = self.rules, self.phrase(fact)
        if fact.word:
            opening = [] if rules.pieces(fact) else [self.known(marker("word"), "word")]
            return tokens + opening + self.spelled(fact.word)
        group = rules.groups.get((fact.kind, fact.text))
        if fact.number is None or group is None:
            return tokens
        code = group.code(fact.number)
        if rules.fused and rules.pieces(fact):
            last = tokens.pop()[0]
            return [*tokens, (f"{last}::{code}", None) if isinstance(code, str) else (last, code)]
        dropped = rules.compat and rules.fused and rules.mode(fact) == "concept"
        return tokens if dropped else [*tokens, factored(code)]

    def event(self, event):
        tokens = self.passing(event.time) if event.time and event.facts else []
        for fact in event.facts:
            for state, kinds in self.rules.state_transitions.items():
                if fact.kind in kinds:
                    self.state, self.epoch = state, None
            tokens += self.fact(fact)
        return tokens
