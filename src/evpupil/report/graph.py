"""Laying out the workflow's rules from top to bottom, without Graphviz."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.optimize import isotonic_regression

_ROW, _BOX_HEIGHT, _LETTER, _PADDING, _GAP = 54, 26, 7.3, 18, 16
_SWEEPS = 60
_SPREAD = 0.7  # Below 1, every node is also drawn towards the middle, so the whole cannot lean.


class Box(NamedTuple):
    """A rule, and its box's centre and size."""

    name: str
    x: float
    y: float
    width: float
    height: float = _BOX_HEIGHT


class Drawing(NamedTuple):
    """Boxes, and the SVG paths between them."""

    width: float
    height: float
    boxes: list[Box]
    paths: list[str]


def lay_out(edges: Sequence[tuple[str, str]]) -> Drawing | None:
    """Draw an acyclic graph, leaving out each edge that a longer route implies."""
    rules = nx.transitive_reduction(nx.DiGraph(sorted(set(edges))))
    if not rules:
        return None
    row = {n: i for i, nodes in enumerate(nx.topological_generations(rules)) for n in nodes}
    for rule in (rule for rule in rules if not rules.in_degree(rule)):
        row[rule] = min(row[user] for user in rules[rule]) - 1

    # An edge takes a place of no width in each row that it passes, so it crosses no box.
    graph, routes = nx.Graph(), []
    for start, end in sorted(rules.edges):
        passing = {(start, end, level): level for level in range(row[start] + 1, row[end])}
        row |= passing
        routes.append([start, *passing, end])
        nx.add_path(graph, routes[-1])
    width = {n: _LETTER * len(n) + _PADDING if n in rules else 0 for n in graph}
    x = _place(graph, row, width)

    left = min(x[node] - width[node] / 2 for node in graph) - 1
    right = max(x[node] + width[node] / 2 for node in graph) + 1
    centre = {n: (round(x[n] - left, 1), row[n] * _ROW + _BOX_HEIGHT / 2 + 1) for n in graph}
    boxes = [Box(rule, *centre[rule], width[rule]) for rule in rules]
    paths = [_path([centre[node] for node in route]) for route in routes]
    return Drawing(right - left, max(row.values()) * _ROW + _BOX_HEIGHT + 2, boxes, paths)


def _place(
    graph: nx.Graph, row: dict[Hashable, int], width: dict[Hashable, float]
) -> dict[Hashable, float]:
    """Move each row's nodes towards their neighbours, as far as they can without overlapping."""
    rows = [[node for node in graph if row[node] == level] for level in sorted(set(row.values()))]
    x = dict.fromkeys(graph, 0.0)
    for sweep in range(_SWEEPS):
        for nodes in reversed(rows) if sweep % 2 else rows:
            wanted = {n: _SPREAD * np.mean([x[other] for other in graph[n]]) for n in nodes}
            nodes.sort(key=lambda node: wanted[node])
            spans = np.array([width[node] + _GAP for node in nodes])
            packed = spans.cumsum() - spans / 2
            # Boxes give way to passing edges, which keeps those straight.
            weights = [1 if width[node] else 4 for node in nodes]
            shifts = isotonic_regression([wanted[n] for n in nodes] - packed, weights=weights).x
            x |= dict(zip(nodes, packed + shifts, strict=True))
    return x


def _path(centres: Sequence[tuple[float, float]]) -> str:
    steps = []
    for (x0, y0), (x1, y1) in pairwise(centres):
        start, middle, end = y0 + _BOX_HEIGHT / 2, (y0 + y1) / 2, y1 - _BOX_HEIGHT / 2
        steps.append(f"{x0} {start}C{x0} {middle} {x1} {middle - 4} {x1} {end - 4}V{end}")
    return "M" + "L".join(steps)
