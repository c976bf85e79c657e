"""The lap in a map's ways, which come in any order and direction, with pit lanes, short cuts and gaps.

Their order decides only where the lap starts and, if the map does not say, which way it runs.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..system.fixed import Floats
from .faults import TrackError
from .formats.sketch import in_space
from .survey import at, steps

NEAR_M = 25.0  # a gap up to this is a slip of the mapper's
_HEADING_M = 12.0  # a direction is measured over this much
_SHARPEST_FORK = math.radians(110)  # a sharper turn at a fork is against the traffic
_FACING = math.radians(15)
_SAME_LENGTH = 0.04  # loops that differ by less than this share are one layout, with two lanes somewhere
_CHICANE = 1.12  # a lane so many times as long as the one beside it is no pit lane
_MOST_STEPS = 300_000  # of the search

Node = tuple[float, float]


class Way(NamedTuple):
    places: Floats  # (n, 2) longitudes and latitudes
    name: str = ""
    one_way: int = 0  # 1 along its places, or -1 against them
    aside: str = ""  # what it is, if it is no part of a lap
    circuits: tuple[str, ...] = ()  # the names of those that the map says it belongs to
    is_edge: bool = False  # of an area, though some maps give the road itself that role

    @property
    def is_closed(self) -> bool:
        return bool((self.places[0] == self.places[-1]).all())

    @property
    def length_m(self) -> float:
        return float(steps(in_space(self.places)).sum())


class Leg(NamedTuple):
    """A way from one junction to the next, in one direction."""

    piece: int  # the same for both directions
    way: int
    sense: int  # 1 along the way's places, or -1 against them
    places: Floats
    length_m: float
    start: Node
    end: Node
    leaving: Floats  # unit vectors in space
    arriving: Floats


class Route(NamedTuple):
    legs: tuple[Leg, ...]
    length_m: float
    turning: float  # radians, at its forks
    is_loop: bool

    @property
    def gaps_m(self) -> list[float]:
        """Before each leg."""
        return [_apart_m(self.legs[index - 1].end, leg.start) for index, leg in enumerate(self.legs)]

    @property
    def closing_m(self) -> float:
        return _apart_m(self.legs[-1].end, self.legs[0].start)

    @property
    def pieces(self) -> set[int]:
        return {leg.piece for leg in self.legs}


def _apart_m(one: Node, other: Node) -> float:
    return 0.0 if one == other else float(steps(in_space(np.array([one, other])))[0])


def _unit(vector: Floats) -> Floats:
    return vector / max(math.hypot(*vector), 1e-9)


def _angle(one: Floats, other: Floats) -> float:
    return math.acos(min(max(float(one @ other), -1), 1))


def _legs(ways: list[Way]) -> list[Leg]:
    """An open way is cut wherever another one ends on it. A closed one is a lap already."""
    ends = Counter(tuple(place) for way in ways if not way.is_closed for place in way.places[[0, -1]].tolist())
    legs: list[Leg] = []
    seen = set()
    for index, way in enumerate(ways):
        nodes: list[Node] = [(x, y) for x, y in way.places.tolist()]
        cuts = [cut for cut, node in enumerate(nodes) if node in ends and node not in (nodes[0], nodes[-1])]
        cuts = [] if way.is_closed else cuts
        for first, last in zip([0, *cuts], [*cuts, len(nodes) - 1], strict=True):
            places = way.places[first : last + 1]
            shape = min(places.tobytes(), places[::-1].tobytes())
            space = in_space(places)
            length_m = float(steps(space).sum())
            if length_m == 0 or (shape in seen and not way.is_closed):
                continue
            seen.add(shape)
            marks = at(space, np.array([0, _HEADING_M, length_m - _HEADING_M, length_m]))
            leaving = _unit(marks[1] - marks[0])
            arriving = _unit(marks[3] - marks[2])
            piece = len(legs) // 2
            legs.append(Leg(piece, index, 1, places, length_m, nodes[first], nodes[last], leaving, arriving))
            legs.append(Leg(piece, index, -1, places[::-1], length_m, nodes[last], nodes[first], -arriving, -leaving))
            if len(legs) > _MOST_STEPS // 30:
                raise TrackError("its ways meet in too many places; keep only the circuit's")
    return legs


def _links(legs: list[Leg]) -> dict[Node, set[Node]]:
    """Across the small gaps: from each loose end to the nearest other one, or failing that to the nearest junction."""
    degrees = Counter(leg.start for leg in legs)
    nodes = sorted(degrees)
    space = in_space(np.array(nodes))
    links = defaultdict(set)
    for leg in legs:
        if degrees[leg.start] > 1:
            continue
        gaps = np.linalg.norm(space - in_space(np.array([leg.start])), axis=1)
        own = {leg.start, leg.end} if leg.length_m < 4 * NEAR_M else {leg.start}
        near = [(degrees[nodes[index]] > 1, gaps[index], nodes[index]) for index in np.flatnonzero(gaps <= NEAR_M)]
        if near := [entry for entry in near if entry[-1] not in own]:
            links[leg.start].add(min(near)[-1])
            links[min(near)[-1]].add(leg.start)
    return links


def _onward(legs: list[Leg]) -> list[list[tuple[int, float]]]:
    """For each leg, the legs that may follow it, each with the turn that a fork takes."""
    starting = defaultdict(list)
    for index, leg in enumerate(legs):
        starting[leg.start].append(index)
    links = _links(legs)
    onward = []
    for own, leg in enumerate(legs):
        reached = [index for node in (leg.end, *links[leg.end]) for index in starting[node]]
        others = [index for index in reached if index != own ^ 1]
        turns = [(index, _angle(leg.arriving, legs[index].leaving) if len(others) > 1 else 0.0) for index in others]
        onward.append([(index, turn) for index, turn in turns if turn < _SHARPEST_FORK])
    return onward


def _routes(legs: list[Leg]) -> Iterator[Route]:
    """Every loop, and every run from one loose end to another, that meets no junction twice."""
    onward = _onward(legs)
    budget = _MOST_STEPS
    forks = {index for turns in onward if len(turns) > 1 for index, _ in turns}
    walked: set[int] = set()
    for first in sorted(range(len(legs)), key=lambda index: (bool(onward[index ^ 1]), index not in forks)):
        is_loose = not onward[first ^ 1]
        if not is_loose and first not in forks and first in walked:
            continue
        stack: list[tuple[tuple[int, ...], frozenset[Node], float, float]]
        stack = [((first,), frozenset([legs[first].end]), legs[first].length_m, 0.0)]
        while stack:
            path, nodes, length_m, turning = stack.pop()
            walked.add(path[-1])
            budget -= 1 + len(path) // 50
            if budget < 0:
                raise TrackError("its ways make too many different laps; keep only those of the one that you want")
            if is_loose and not onward[path[-1]]:
                yield Route(tuple(legs[index] for index in path), length_m, turning, is_loop=False)
            for index, turn in onward[path[-1]]:
                leg = legs[index]
                if index == first:
                    yield Route(tuple(legs[index] for index in path), length_m, turning + turn, is_loop=True)
                elif (
                    leg.end not in nodes and index ^ 1 not in path and (is_loose or index > first or index not in forks)
                ):
                    stack.append(((*path, index), nodes | {leg.end}, length_m + leg.length_m, turning + turn))


def _can_close(route: Route) -> bool:
    """Whether a straight from its end to its start is surely the road."""
    if route.is_loop:
        return True
    first = route.legs[0]
    last = route.legs[-1]
    gap = np.diff(in_space(np.array([last.end, first.start])), axis=0)[0]
    gap_m = math.hypot(*gap)
    faces = max(_angle(last.arriving, _unit(gap)), _angle(first.leaving, _unit(gap))) < _FACING
    return gap_m < route.length_m / (4 if faces else 70)


def _wrong_way_m(route: Route, ways: list[Way]) -> float:
    return sum(leg.length_m for leg in route.legs if leg.sense * ways[leg.way].one_way < 0)


def _gap_fault(route: Route) -> TrackError:
    longitude, latitude = route.legs[-1].end
    where = f"latitude {latitude:.5f}, longitude {longitude:.5f}"
    return TrackError(f"its ways do not make a lap: they stop at {where}, {route.closing_m:,.0f} m from their start")


def _started(route: Route, ways: list[Way]) -> Route:
    """From the way that the file has first."""
    first = min(route.legs, key=lambda leg: leg.piece)
    flow_m = sum(leg.length_m * leg.sense * ways[leg.way].one_way for leg in route.legs)
    legs = route.legs
    if (flow_m or first.sense) < 0:
        legs = tuple(
            leg._replace(sense=-leg.sense, places=leg.places[::-1], start=leg.end, end=leg.start) for leg in legs[::-1]
        )
    start = [leg.piece for leg in legs].index(first.piece)
    return route._replace(legs=legs[start:] + legs[:start])


class Choice(NamedTuple):
    route: Route
    next_layout_m: float  # the longest other one that shares road with it, or zero
    had_lanes: bool


def _off_m(route: Route, other: Route) -> float:
    """How much of one route is not on another."""
    pieces = other.pieces
    return sum(leg.length_m for leg in route.legs if leg.piece not in pieces)


def _all_routes(ways: list[Way]) -> list[Route]:
    """The longest first."""
    legs = _legs(ways)
    routes = [Route((leg,), leg.length_m, 0, is_loop=True) for leg in legs[::2] if ways[leg.way].is_closed]
    if opened := [leg for leg in legs if not ways[leg.way].is_closed]:
        routes += _routes(opened)
    if not routes:
        raise TrackError("its ways do not make a lap")
    return sorted(routes, key=lambda route: (-round(route.length_m, 3), min(leg.start for leg in route.legs)))


def _laps(routes: list[Route], ways: list[Way]) -> list[Route]:
    open_m = sum(way.length_m for way in ways if not way.is_closed)
    # A line on its own may be a recording, which has its own rules.
    alone = [route for route in routes if len(route.legs) == 1 and route.length_m > 0.97 * open_m]
    lenient = {id(route) for route in alone if route.closing_m < route.length_m / 4}
    laps = [route for route in routes if _can_close(route) or id(route) in lenient] or alone
    if not laps:
        raise _gap_fault(routes[0])
    lawful = [route for route in laps if _wrong_way_m(route, ways) == 0]
    return lawful if lawful and lawful[0].length_m > laps[0].length_m / 2 else laps


def _broken_ways(route: Route, lengths_m: list[float]) -> int:
    """How many it takes only a part of."""
    taken_m: defaultdict[int, float] = defaultdict(float)
    for leg in route.legs:
        taken_m[leg.way] += leg.length_m
    return sum(metres < lengths_m[way] - 1 for way, metres in taken_m.items())


def _main_lane(lanes: list[Route], ways: list[Way]) -> Route:
    """Where a pit lane turns off, the road keeps to its way or goes straight on. An escape road cuts a chicane."""
    lengths_m = [way.length_m for way in ways]

    def doubt(route: Route) -> tuple[bool, int, float]:
        return not route.is_loop, _broken_ways(route, lengths_m), round(sum(route.gaps_m) / 100 + route.turning, 3)

    lanes = sorted(lanes, key=doubt)
    best = lanes[0]
    for route in lanes[1:]:
        if route.is_loop and _off_m(route, best) > _CHICANE * _off_m(best, route) > 0:
            best = route
    return best


def _refuse_rivals(best: Route, routes: list[Route]) -> None:
    for route in routes:
        off_m = _off_m(route, best)
        if route.is_loop and off_m > best.length_m / 2 and not route.pieces & best.pieces:
            lengths = f"{best.length_m:,.0f} m and {route.length_m:,.0f} m"
            raise TrackError(f"it holds 2 circuits or more, of {lengths}; keep only the one that you want")
        is_longer = route.length_m > (1 + _SAME_LENGTH) * best.length_m and off_m > best.length_m / 4
        if is_longer and not _can_close(route) and (route.closing_m < off_m / 2 or off_m > 2 * best.length_m):
            raise _gap_fault(route)  # a longer lap was meant


def choose(ways: list[Way]) -> Choice:
    """The longest lap."""
    routes = _all_routes(ways)
    laps = _laps(routes, ways)
    lanes = [route for route in laps if route.length_m > (1 - _SAME_LENGTH) * laps[0].length_m]
    best = _main_lane(lanes, ways)
    _refuse_rivals(best, routes)
    if not best.is_loop and len(best.legs) > 1 and best.length_m < sum(way.length_m for way in ways) / 2:
        raise _gap_fault(best)
    others_m = [route.length_m for route in laps[len(lanes) :] if route.is_loop and route.pieces & best.pieces]
    had_lanes = any(route.is_loop and 0 < _off_m(route, best) < best.length_m / 2 for route in lanes)
    return Choice(_started(best, ways), max(others_m, default=0), had_lanes)
