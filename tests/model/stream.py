"""The stream scheme. A token is its spelling, or the bytes of a BPE token, and then its value."""

import math
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import accumulate, groupby, pairwise
from zoneinfo import ZoneInfo

from tests.model import bpe
from tests.model.stream_facts import Fact
from tests.model.stream_numbers import Bins, Levels, Scaling, edges_of, within_reach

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
    "gap_edges": [],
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
        self.settle_floor(spec["tokenizer"], len(histories))
        owned = [(i, f) for i, each in enumerate(histories) for e in each.events for f in e.facts]
        facts = [fact for _, fact in owned]
        kinds = self.retain(((entity, fact.kind) for entity, fact in owned), 1, None)
        self.modes = {kind: self.class_mode(kind, facts) for kind in kinds}
        self.listed = set(self.control_tokens()) | set(map(marker, kinds))
        classes = {kind: [each for each in owned if each[1].kind == kind] for kind in kinds}
        concepts = {kind: self.fit_concepts(some) for kind, some in classes.items()}
        self.groups, self.fallbacks = {}, {}
        for kind, some in classes.items():
            self.fit_class_numbers(kind, some, concepts[kind])
        self.gaps = self.fit_gaps(histories)
        self.bpe = self.fit_bpe(owned)

    def settle_floor(self, given, n_entities):
        lowered = self.compat or n_entities == 1 or given.get("min_freq", 2) <= 1
        self.floor = given.get("min_entities", 1 if lowered else 2)
        keeps_singles = self.compat or (lowered and "min_entities" not in given)
        self.min_freq = given.get("min_freq", 1 if keeps_singles else 2)
        self.most = given.get("max_values_per_key", None if self.compat else 100_000)

    def retain(self, owned, min_freq, most):
        """The commonest of the values that enough facts and entities have."""
        owned = list(owned)
        counts, entities = Counter(v for _, v in owned), Counter(v for _, v in set(owned))
        enough = [v for v in counts if counts[v] >= min_freq and entities[v] >= self.floor]
        return sorted(enough, key=lambda value: (-counts[value], value))[:most]

    def fit_concepts(self, owned):
        """List the tokens of one class, and give its whole concepts with their pieces."""
        concepts = [(entity, fact) for entity, fact in owned if self.pieces(fact)]
        pieces = [
            (entity, (self.fuse_class_to_concept and i == 0, part, token))
            for entity, fact in concepts
            for i, (part, token) in enumerate(zip(self.parts(fact), self.pieces(fact), strict=True))
        ]
        self.listed |= {token for *_, token in self.retain(pieces, self.min_freq, self.most)}
        texts = self.retain(((e, fact.text) for e, fact in concepts), self.min_freq, self.most)
        return {fact.text: self.pieces(fact) for _, fact in concepts if fact.text in texts}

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

    def parts(self, fact):
        return cut(fact.text, self.concept_splitters.get(fact.kind, [None]))

    def pieces(self, fact):
        """No pieces unless its text is a concept."""
        if fact.text is None or self.mode(fact) != "concept":
            return []
        parts = self.parts(fact)
        named = [f"{fact.kind}:{part}" for part in parts]
        plain = named if self.namespace_concepts_by_class else parts
        return [marker(named[0]), *plain[1:]] if self.fuse_class_to_concept else plain

    def fit_numbers(self, owned, distribution):
        numbers = within_reach(owned, self.floor)
        if not numbers:
            return None
        if not self.continuous:
            clip = self.bin_clip_min / 100, self.bin_clip_max / 100
            return Bins(edges_of(sorted(numbers), self.n_bins, clip))
        clip = self.continuous_clip_min / 100, self.continuous_clip_max / 100
        return Scaling(sorted(numbers), clip, distribution, self.continuous_clip_values)

    def distribution_of(self, *subjects):
        names = (name for s in subjects for name, some in self.distributions.items() if s in some)
        return next(names, None)

    def fit_group(self, kind, text, owned):
        entities = Counter(number for _, number in set(owned))
        common = sorted(number for number in entities if entities[number] >= self.floor)
        mostly_common = 2 * sum(entities[number] for number in common) >= entities.total()
        if len(entities) <= self.level_threshold and mostly_common:
            return Levels(common, rounds_up=self.compat)
        return self.fit_numbers(owned, self.distribution_of({"class": kind, "text": text}, kind))

    def fit_class_numbers(self, kind, owned, concepts):
        numbers = defaultdict(list)
        for entity, fact in owned:
            if fact.number is not None:
                numbers[fact.text].append((entity, fact.number))
        texts = [(e, text) for text in numbers if text is not None for e, _ in numbers[text]]
        chosen = {None, *self.retain(texts, 1, self.most)}
        for text, some in numbers.items():
            pieces = concepts.get(text)
            is_concept = pieces and self.listed.issuperset(pieces)
            spelled = text is None or is_concept or self.mode(Fact(kind, text)) == "bpe"
            group = self.fit_group(kind, text, some) if text in chosen and spelled else None
            if group:
                self.groups[kind, text] = group
            if group and is_concept and self.fused:
                self.listed |= set(self.fused_tokens(pieces[-1], group))
        if any((kind, text) not in self.groups for text in numbers):
            everything = [each for some in numbers.values() for each in some]
            self.fallbacks[kind] = self.fit_numbers(everything, self.distribution_of(kind))

    def band(self, seconds):
        return sum(limit < seconds for limit in self.time_scales)

    def fit_gaps(self, histories):
        gaps = []
        for entity, history in enumerate(histories):
            times = [event.time for event in history.events if event.time and event.facts]
            seconds = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
            whole = map(math.trunc, seconds) if self.compat else seconds
            gaps += [(entity, gap) for gap in whole if gap > 0]
        of_all = self.fit_numbers(gaps, "lognormal")
        bands = range(len(self.time_scales) + 1) if of_all else []
        shares = [[each for each in gaps if self.band(each[1]) == band] for band in bands]
        own = [len(some) > 1 and self.fit_numbers(some, "lognormal") for some in shares]
        return [fit or of_all for fit in own]

    def short_edges(self):
        """Up to the first that is a unit."""
        return self.gap_edges[: 1 + sum(edge < 86400 for edge in self.gap_edges)]

    def interval_names(self):
        return [f"delta_time_{low}-{high}" for low, high in pairwise([0, *self.short_edges()])]

    def units(self):
        edges = self.gap_edges[len(self.short_edges()) - 1 :]
        return [
            (f"delta_time_{edge}" + (f"_x{10**power}" if power else ""), edge * 10**power)
            for edge, end in pairwise([*edges, 10_000 * 365.2425 * 86400])
            for power in range(12)
            if edge * 10**power < end
        ]

    def spell_by_edges(self, seconds):
        names = []
        for name, length in reversed(self.units()):
            count, seconds = divmod(seconds, length)
            names += [name] * int(count)
        interval = self.interval_names()[sum(edge <= seconds for edge in self.gap_edges)]
        return [*names, interval] if seconds else names

    def control_tokens(self):
        bins = [f"Q{i}" for i in range(self.n_bins + 1)]
        gaps = [f"delta_time_{band}" for band in range(len(self.time_scales) + 1)]
        if self.gap_edges:
            gaps = self.interval_names() + [name for name, _ in self.units()]
        names = ["sos", "eos", "pad", "NUM", "ROW", *gaps, *bins]
        names += [f"L{i}" for i in range(self.level_threshold + 1)]
        names += [f"ms_{k}_{i}" for k, (a, b) in MILESTONES.items() for i in range(a, b + 1)]
        names += [f"age_{i}" for i in range(121)]
        if self.fused and not self.continuous and not self.gap_edges:
            names += [f"{gap}_{code}" for gap in gaps for code in bins]
        return map(
            marker, names if self.compat else [*names, "unk_class", "unk", "word", "unk_text"]
        )

    def fused_tokens(self, piece, group):
        if isinstance(group, Levels):
            yield from (f"{piece}::L{i}" for i in range(len(group.values)))
        if isinstance(group, Bins):
            yield from (f"{piece}::Q{i}" for i in range(self.n_bins + 1))

    def trains_bpe(self, fact):
        """Where the options ask for BPE, that holds also for a class that is left out."""
        if fact.kind in self.modes or (fact.kind, fact.text) in self.overrides:
            return self.mode(fact) == "bpe"
        if (fact.kind, None) in self.overrides:
            return self.overrides[fact.kind, None] == "bpe"
        is_free = not fact.declared and fact.kind not in self.concept_splitters
        return is_free and self.text_mode_default == "bpe"

    def fit_bpe(self, owned):
        used = [(who, fact.text) for who, fact in owned if fact.text and self.trains_bpe(fact)]
        used += [(who, fact.word) for who, fact in owned if fact.word]
        owners, texts = [who for who, _ in used], [text for _, text in used]
        size = self.final_vocab_size - len(self.listed)
        model = bpe.Model(texts, size, "tiktoken", 1, owners, self.floor)
        self.seen = model.seen
        return model

    def encode(self, history):
        """The tokens of each event."""
        writer = Writer(self, history.birth, history.birth_is_row)
        events = [writer.event(event) for event in history.events]
        events[0].insert(0, (marker("sos"), None))
        events[-1].append((marker("eos"), None))
        return events


def factored(code):
    return (marker(code), None) if isinstance(code, str) else (marker("NUM"), code)


class Writer:
    def __init__(self, tokenizer, birth, birth_is_row):
        self.waits_for_birth = birth_is_row and not tokenizer.compat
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
        if rules.gap_edges:
            return [(marker(name), None) for name in rules.spell_by_edges(seconds)]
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
        known = self.birth and not (self.waits_for_birth and time < self.birth)
        return tokens + (self.new_age(self.wall(time)) if known else [])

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
        own = rules.groups.get((fact.kind, fact.text))
        group = own or rules.fallbacks.get(fact.kind)
        if fact.number is None or group is None:
            return tokens
        code = group.code(fact.number)
        pieces = rules.pieces(fact)
        if rules.fused and own and pieces and rules.listed.issuperset(pieces):
            fused = (f"{pieces[-1]}::{code}", None) if isinstance(code, str) else (pieces[-1], code)
            if fused[0] in rules.listed:
                return [*tokens[:-1], fused]
        dropped = rules.compat and rules.fused and rules.mode(fact) == "concept" and not pieces
        return tokens if dropped else [*tokens, factored(code)]

    def event(self, event):
        tokens = self.passing(event.time) if event.time and event.facts else []
        for fact in event.facts:
            for state, kinds in self.rules.state_transitions.items():
                if fact.kind in kinds:
                    self.state, self.epoch = state, None
            tokens += self.fact(fact)
        return tokens
