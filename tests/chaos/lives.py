"""From a history to the lives of its latches: one for each creation, or each round of each resource.

Calls overlap and can fail, so a life has two extents. The possible one bounds what may have counted towards
it, and the certain ones bound what must have.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

CLOCK_SKEW = 0.5


@dataclass(eq=False)
class Life:
    key: tuple
    initial: int
    began: float
    ended: float = inf  # the library can no longer see it
    create: object = None  # the library's call, if it is no resource
    uid: str | None = None
    deleted: float = inf  # the API server no longer has it
    deleting: float = inf
    forced: float = inf
    certain: list = field(default_factory=list)  # (start, end): the library must find it
    current: list = field(default_factory=list)  # (start, end): it is the resource's round
    arrivals: list = field(default_factory=list)  # the calls that may have counted towards it

    def may_have_arrived(self, by):
        return len({call.party for call in self.arrivals if call.start <= by})

    def may_be_released(self, by):
        return self.forced <= by or self.may_have_arrived(by) >= self.initial

    def certain_span(self, start, end):
        return next((span for span in self.certain if span[0] <= start and end <= span[1]), None)

    def acknowledged(self, span):
        """The library's arrivals that were confirmed within a certain span."""
        calls = (call for call in self.arrivals if call.kind == "arrive" and call.succeeded)
        return [call for call in calls if span[0] <= call.start and call.end <= span[1]]


class Lives:
    def __init__(self, history):
        self.calls_by_name, self.statuses_by_uid = defaultdict(list), defaultdict(list)
        for call in history.calls:
            self.calls_by_name[call.name].append(call)
        for seen in history.statuses:
            self.statuses_by_uid[seen.uid].append(seen)
        self.by_key = defaultdict(list)
        for name, calls in self.calls_by_name.items():
            if "/" in name:
                found = _of_resource(calls, self.statuses_by_uid)
            else:
                found = list(_standalone(calls, history))
                found = [
                    life for life in found if not any(_precludes(other, life, history) for other in found)
                ]
            for life in found:
                life.arrivals = [call for call in calls if call.key == life.key and _may_count(call, life)]
                self.by_key[life.key].append(life)

    def __iter__(self):
        return (life for lives in self.by_key.values() for life in lives)

    def visible_to(self, call):
        if call.kind == "pod":
            return [life for life in self.by_key[call.key] if call.overlaps(life.began, life.deleted)]
        return [life for life in self.by_key[call.key] if call.overlaps(life.began, life.ended)]

    def of(self, seen, round_):
        return next((life for life in self.by_key[seen.name, round_] if life.uid == seen.uid), None)


def _precludes(other, life, history):
    """A create that failed while another latch certainly had the name created nothing."""
    call = life.create
    return (
        call.result is not True
        and other.key == life.key
        and other.certain_span(call.start, call.end)
        and not history.is_excused(call.start, call.end)
    )


def _may_count(call, life):
    if call.kind == "annotate":
        return call.uid == life.uid
    return call.kind == "arrive" and call.overlaps(life.began, life.ended)


def _may_outrank(rival, create, history):
    """Beyond a minority two creations can both succeed. The nodes' clocks then say which was the later."""
    leeway = 0 if rival.result is False else CLOCK_SKEW
    if rival.end + leeway < create.start:
        return False
    return history.is_excused(min(rival.start, create.start), max(rival.end, create.start))


def _standalone(calls, history):
    for create in (call for call in calls if call.kind == "create"):
        others = [call for call in calls if call.key == create.key and call is not create]
        deletes = [call for call in others if call.kind == "delete"]
        rivals = [call for call in others if call.kind == "create"]
        ttl = inf if create.ttl is None else create.ttl
        # A loser may have created a latch that was gone again before it learnt so.
        could_be_gone = create.end - create.start > ttl - CLOCK_SKEW or any(
            delete.start <= create.end and (delete.end >= create.start or delete.error) for delete in deletes
        )
        if create.result is False and not could_be_gone and not history.is_excused(create.start, create.end):
            continue

        life = Life(create.key, create.count, create.start, create.end + ttl + CLOCK_SKEW, create)
        later = [
            call
            for call in others
            if call.start > create.end and not history.is_excused(call.start, call.end)
        ]
        enders = [call for call in later if call.kind == "create" and call.result is True]
        if create.result is False:
            enders.append(create)
        elif create.result is True:
            enders += [call for call in later if call.kind == "delete" and call.succeeded]
            threats = [delete.start for delete in deletes if delete.end >= create.start]
            threats += [
                max(rival.start, create.start) for rival in rivals if _may_outrank(rival, create, history)
            ]
            life.certain = [(create.end, min([create.start + ttl - CLOCK_SKEW, *threats]))]
        life.ended = min([life.ended, *(call.end for call in enders)])
        yield life


def _of_resource(calls, statuses_by_uid):
    lives = {}
    edits = [call for call in calls if call.kind in ("apply", "remove")]
    for edit, following in zip(edits, [*edits[1:], None], strict=True) if edits else ():
        if edit.kind == "remove":
            for life in lives.values():
                if life.uid == edit.uid:
                    life.deleting, life.deleted = edit.start, edit.end
            continue
        life = lives.setdefault((edit.uid, edit.round), Life(edit.key, edit.count, edit.start, uid=edit.uid))
        until = following.start if following else inf
        life.current.append((edit.end, until))
        forces = [c.start for c in calls if c.kind == "force" and (c.uid, c.round) == (edit.uid, edit.round)]
        life.forced = min([life.forced, edit.start + (inf if edit.ttl is None else edit.ttl), *forces])
        set_up = [
            seen.at
            for seen in statuses_by_uid[edit.uid]
            if seen.on_quorum and seen.status["observedGeneration"] == edit.generation
        ]
        if set_up:
            life.certain.append((set_up[0], until))
            # The library sees a deleted resource's key until the operator has replaced it.
            for earlier in lives.values():
                if earlier.key == life.key and earlier.uid != life.uid:
                    earlier.ended = min(earlier.ended, set_up[0])
    return lives.values()
