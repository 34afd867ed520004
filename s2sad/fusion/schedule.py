"""Put the steps of a block into as few loops as their dependences allow.

Two steps share a loop if it has the same length in both, and if each iteration of the later one needs only what the
same iteration of the earlier one did. The steps inside a loop are then grouped in the same way, one level down.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from s2sad.fusion.lengths import Lengths
from s2sad.fusion.memory import Access, Memory, defined_by
from s2sad.fusion.plan import Item, Level, Load, Step, Update, walk
from s2sad.ir.nodes import Op, Statement
from s2sad.native.runtime import sizes

LOOKAHEAD = 250
"""How far ahead partners are looked for, which keeps the time linear in the size of a block."""
MOST_STEPS = 48
EVERY_LEVEL = frozenset(range(64))


def _shared_levels(a: Load | None, b: Load | None) -> frozenset[int]:
    """The loops along which two accesses stay side by side."""
    if a is None or b is None or a.array is not b.array:
        return frozenset()
    pairs = zip(a.indices, b.indices, strict=True)
    return frozenset(x.axis for x, y in pairs if x == y and isinstance(x.axis, int))


def _only_adds(item: Item, to: Hashable, memory: Memory) -> bool:
    """Whether a step scatters terms into this memory, so that it can take turns with another that does.

    No other access can share its outermost loop, since that loop is not an axis of the target.
    """
    if not (isinstance(item, Step) and item.scatters and isinstance(item.value, Update)):
        return False
    old, term = item.value.parts
    reads_it = any(isinstance(each, Load) and memory.of(each.array) == to for each in walk(term))
    is_plain = old == item.target and memory.of(item.target.array) == to and not reads_it
    return is_plain and all(index.axis != 0 for index in item.target.indices)


class Schedule:
    def __init__(self, items: list[Item], memory: Memory, lengths: Lengths) -> None:
        self.items, self.lengths = items, lengths
        self.needs: dict[Item, dict[Item, frozenset[int]]] = {item: {} for item in items}
        """What must come before each item, and the loops that the two may share."""
        self.users: dict[Item, list[Item]] = defaultdict(list)
        self._find_dependences(memory)

    def _depend(self, item: Item, earlier: Item | None, levels: frozenset[int] = frozenset()) -> None:
        if earlier is not None and earlier is not item:
            if earlier not in self.needs[item]:
                self.users[earlier].append(item)
            self.needs[item][earlier] = self.needs[item].get(earlier, EVERY_LEVEL) & levels

    def _find_dependences(self, memory: Memory) -> None:
        makers: dict[object, Item] = {}
        since_write: dict[Hashable, list[tuple[Item, Access]]] = defaultdict(list)
        last_check = None
        for item in self.items:
            self._depend(item, last_check)
            for maker in (makers.get(var) for var in memory.reads(item)):
                self._depend(
                    item, maker, EVERY_LEVEL if isinstance(maker, Step) and isinstance(item, Step) else frozenset()
                )
            accesses = memory.accesses(item)
            for access in accesses:
                history = since_write[access.memory]
                for earlier, other in history if access.writes else history[:1]:
                    if access.writes or other.writes:
                        commute = all(_only_adds(each, access.memory, memory) for each in (earlier, item))
                        levels = _shared_levels(other.element, access.element)
                        self._depend(item, earlier, levels | {0} if commute else levels)
            for access in sorted(accesses, key=lambda each: not each.writes):
                history = since_write[access.memory]
                history[:] = [(item, access)] if access.writes else [*history, (item, access)]
            makers |= dict.fromkeys(defined_by(item), item)
            last_check = item if isinstance(item, Op) and item.function in sizes.CHECKS else last_check

    def run(self) -> Iterator[Statement | list[Level | Step]]:
        """The statements in their new order, with the body of a nest for each group of steps."""
        for group in self._groups(self.items, 0):
            first = group[0]
            if isinstance(first, Step):
                yield self._body(group, 0)  # type: ignore[arg-type]
                continue
            if isinstance(first, Op) and first.function is sizes.require_equal:
                self.lengths.learn(*first.args)
            yield first

    def _body(self, group: list[Step], level: int) -> list[Level | Step]:
        if len(group[0].lengths) == level:
            return list(group)
        inner = [each for part in self._groups(list(group), level + 1) for each in self._body(part, level + 1)]  # type: ignore[arg-type]
        return [Level(group[0].lengths[level], inner)]

    def _groups(self, items: list[Item], level: int) -> Iterator[list[Item]]:
        waiting = dict.fromkeys(items)
        while waiting:
            window = [item for item, _ in zip(waiting, range(LOOKAHEAD), strict=False)]
            ready = [item for item in window if not any(each in waiting for each in self.needs[item])]
            plain = [item for item in ready if not isinstance(item, Step)]
            # Checks come as soon as they can, since they let more loops be shared. Others keep their place.
            seed = next((item for item in plain if _is_about_lengths(item, self.lengths)), None) or ready[0]
            if isinstance(seed, Step):
                seed = next((item for item in plain if _is_scalar(item)), seed)
            group: list[Item] = (
                self._grow(seed, window, waiting.__contains__, level) if isinstance(seed, Step) else [seed]
            )
            for item in group:
                del waiting[item]
            yield group

    def _key(self, step: Step, level: int) -> Hashable:
        """An inner loop vectorises only if no other is inside it, so the two sorts are kept apart."""
        if len(step.lengths) == level:
            return None
        return self.lengths.resolve(step.lengths[level]), level > 0 and len(step.lengths) == level + 1

    def _grow(self, seed: Step, window: list[Item], waits: Callable[[Item], bool], level: int) -> list[Item]:
        key, group = self._key(seed, level), dict[Step, None]()

        def follows(item: Item, earlier: Item) -> bool:
            return key is None or level in self.needs[item][earlier]

        def fits(item: Item) -> bool:
            return isinstance(item, Step) and self._key(item, level) == key

        for item in window:
            needs = [each for each in self.needs[item] if waits(each)]
            if (
                isinstance(item, Step)
                and fits(item)
                and len(group) < MOST_STEPS
                and all(each in group and follows(item, each) for each in needs)
            ):
                group[item] = None
        # A small step that a larger one needs the whole of goes first, or it would part that one from this loop.
        deepest = max(len(step.lengths) for step in group)
        small: list[Item] = []
        for step in group:
            if len(step.lengths) < deepest and all(each in small for each in self.needs[step] if each in group):
                small.append(step)
        blocked = [user for each in small for user in self.users[each] if waits(user) and not follows(user, each)]
        if any(isinstance(user, Step) and len(user.lengths) >= deepest for user in blocked):
            return small
        # A step whose reader must wait for a later loop waits with it, and then its result need not be stored.
        for item in reversed(list(group)):
            users = self.users[item]
            is_better_later = any(
                user not in group and waits(user) and fits(user) and follows(user, item) for user in users
            )
            frees_inputs = item.combine is None or not any(each in group for each in self.needs[item])
            is_free = len(group) > 1 and not any(user in group for user in users)
            if key and item.defines and is_better_later and frees_inputs and is_free:
                del group[item]
        return list(group)


def _is_about_lengths(statement: Item, lengths: Lengths) -> bool:
    return isinstance(statement, Op) and (
        statement.function in sizes.CHECKS or not lengths.computed.isdisjoint(statement.targets)
    )


def _is_scalar(statement: Item) -> bool:
    return isinstance(statement, Op) and bool(statement.targets) and all(var.kind.scalar for var in statement.targets)
