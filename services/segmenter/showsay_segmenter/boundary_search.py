"""The dynamic program of ES-KMeans (Kamper, Livescu and Goldwater, 2017)."""

from math import inf

import numpy as np

from showsay.arrays import Floats, Ints


def find_min_cost_segmentation(costs: Floats) -> Ints:
    """Partition N units (frames or syllables) into segments of minimum total cost.

    Args:
        costs: (N, max_length). `costs[end - 1, length - 1]` is the cost of the units [end - length, end), or
            infinity if that segment is forbidden. At least one partition must have a finite cost.

    Returns:
        (S, 2) half-open intervals, in order.
    """
    unit_count, max_length = costs.shape
    prefix_costs = np.full(max_length + unit_count, inf)  # that of n units is at index max_length - 1 + n
    prefix_costs[max_length - 1] = 0
    costs_by_start = costs[:, ::-1].astype(np.float64, order="C")
    best_lengths = [0]
    for last_unit, row in enumerate(costs_by_start):
        row += prefix_costs[last_unit : last_unit + max_length]
        best_index = int(row.argmin())
        prefix_costs[last_unit + max_length] = row[best_index]
        best_lengths.append(max_length - best_index)
    boundaries = [unit_count]
    while boundaries[-1] > 0:
        boundaries.append(boundaries[-1] - best_lengths[boundaries[-1]])
    boundaries.reverse()
    return np.column_stack([boundaries[:-1], boundaries[1:]]).astype(int)
