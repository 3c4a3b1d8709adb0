"""Which of an epoch's batches have been taken, and how a saved state says so."""

from collections.abc import Mapping
from typing import Any

from evtok._batching import whole
from evtok.errors import SpecError

# An evtok_position: the epoch, the cursor and the number of ranks, and then the number of ranks
# and the last cursor of each earlier phase.
Position = tuple[int, ...]

MOST_PHASES = 64  # EVTOK_MOST_PHASES.


def start_of(epoch: int) -> Position:
    return epoch, 0, 0


def to_state(position: Position) -> dict[str, Any]:
    epoch, cursor, world_size, *earlier = position
    phases = [earlier[at : at + 2] for at in range(0, len(earlier), 2)]
    return {"epoch": epoch, "cursor": cursor, "world_size": world_size, "phases": phases}


def from_state(state: Mapping[str, Any]) -> Position:
    try:
        first = [whole(name, state[name]) for name in ("epoch", "cursor", "world_size")]
        phases = [(ranks, cursor) for ranks, cursor in state["phases"]]
    except KeyError as error:
        raise SpecError(f"this is no state of batches: it lacks {error}") from None
    except (TypeError, ValueError) as error:
        raise SpecError(f"this is no state of batches: {error}") from None
    if len(phases) > MOST_PHASES:
        raise SpecError(f"this is no state of batches: it has over {MOST_PHASES} `phases`")
    return (*first, *(whole("phases", number) for phase in phases for number in phase))
