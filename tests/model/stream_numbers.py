"""How the stream scheme turns a number into a level, a bin or a scaled value."""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist, mean, pvariance

EPS = 1e-8
PERCENTS = [0.1, 1, 5, 10, 25, 50, 75, 90, 95, 99, 99.9]


def quantile(ordered, share):
    position = (len(ordered) - 1) * share
    below = math.floor(position)
    if below >= len(ordered) - 1:
        return ordered[-1]
    low, high, part = ordered[below], ordered[below + 1], position - below
    return low + (high - low) * part if part < 0.5 else high - (high - low) * (1 - part)


def nearest_rank(ordered, share):
    return ordered[math.floor((len(ordered) - 1) * share + 0.5)]


def clamp(number, low, high):
    return min(max(number, low), high)


def within_reach(owned, floor):
    """Pairs of an entity and a number, as numbers clamped to what `floor` entities reach."""
    entities = {entity for entity, _ in owned}
    each = [[number for owner, number in owned if owner == entity] for entity in entities]
    if len(each) < floor:
        return []
    low, high = sorted(map(min, each))[floor - 1], sorted(map(max, each))[-floor]
    return [clamp(number, low, high) for _, number in owned] if low <= high else []


def even_shares(first, last, count):
    if count == 1:
        return [first]
    return [step * ((last - first) / (count - 1)) + first for step in range(count - 1)] + [last]


def extra_cut(counts, cuts):
    """Halve the fullest stretch that can be halved. Cut j follows the distinct value j."""
    bounds = [0, *(cut + 1 for cut in sorted(cuts)), len(counts)]
    stretches = [(start, end) for start, end in pairwise(bounds) if end - start > 1]
    start, end = max(stretches, key=lambda each: (sum(counts[each[0] : each[1]]), each))
    return min(
        range(start, end - 1),
        key=lambda cut: abs(sum(counts[start : cut + 1]) - sum(counts[cut + 1 : end])),
    )


def edges_of(ordered, n_bins, clip):
    if n_bins < 2 or not ordered:
        return []
    low, high = (quantile(ordered, share) for share in clip)
    kept = [value for value in ordered if low <= value <= high] or ordered
    distinct = sorted(set(kept))
    if len(distinct) < 2:
        return []
    marks = [quantile(ordered, share) for share in even_shares(*clip, n_bins - 1)]
    cuts = {min(sum(value < mark for value in distinct), len(distinct) - 2) for mark in marks}
    while len(cuts) < min(n_bins, len(distinct)) - 1:
        cuts.add(extra_cut([kept.count(value) for value in distinct], cuts))
    return [(distinct[cut] + distinct[cut + 1]) / 2 for cut in sorted(cuts)]


def scaler(ordered, low, high, name):
    """A function from a number to its scaled value. It does not clamp."""
    values = [clamp(value, low, high) for value in ordered]
    if name == "minmax":
        return lambda x: (x - low) / max(high - low, EPS)
    if name == "lognormal" and low >= 0:
        logs = [math.log(value) for value in values if value > 0]
        mu, sigma2 = (mean(logs), pvariance(logs)) if logs else (0, 1)
        return lambda x: (math.log(max(x, EPS)) - mu) / math.sqrt(max(sigma2, EPS))
    centre, variance = mean(values), pvariance(values)
    if name == "gamma" and low >= 0:
        alpha, beta = centre**2 / max(variance, EPS), variance / max(centre, EPS)
        centre, variance = alpha * beta, alpha * beta**2
    return lambda x: (x - centre) / math.sqrt(max(variance, EPS))


def best_distribution(ordered, clip):
    low, high = (nearest_rank(ordered, share) for share in clip)
    if len(ordered) < 30 or low < 0:
        return "normal"

    def at(percent):
        return clamp(nearest_rank(ordered, percent / 100), low, high)

    def misfit(name):
        scale = scaler(ordered, low, high, name)
        errors = [scale(at(percent)) - NormalDist().inv_cdf(percent / 100) for percent in PERCENTS]
        return math.sqrt(mean(error**2 for error in errors))

    if high <= 100 and at(90) > low + 0.8 * (high - low) and misfit("minmax") < 2:
        return "minmax"
    return min(["normal", *["lognormal"] * (low > 0), "minmax"], key=misfit)


@dataclass
class Levels:
    values: list
    rounds_up: bool

    def code(self, number):
        if self.rounds_up:
            level = next((each for each in self.values if each >= number), self.values[-1])
        else:
            level = min(self.values, key=lambda each: (abs(each - number), -each))
        return f"L{self.values.index(level)}"


@dataclass
class Bins:
    edges: list

    def code(self, number):
        return f"Q{sum(edge <= number for edge in self.edges)}"


class Scaling:
    def __init__(self, ordered, clip, name, clamps):
        bounds = [quantile(ordered, share) for share in clip]
        self.scale = scaler(ordered, *bounds, name or best_distribution(ordered, clip))
        self.bounds = bounds if clamps else [-math.inf, math.inf]

    def code(self, number):
        return self.scale(clamp(number, *self.bounds))
