"""Sums over the orders in which roles are spoken, so that one word cannot fill two roles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from showsay.arrays import Floats
from showsay_translator.grounded.classifier.keyword_chains import FrameBatch

MIN_SEPARATION_FRAMES = 6  # between the ends of two roles' chains
_MIN_TOTAL = 1e-200


class OrderSums(NamedTuple):
    totals: Floats  # (B,) partition function Z
    order_posteriors: Floats  # (S, B)
    role_gradients: Floats  # (R, T) of log Z, for `role_odds`


def sum_role_orders(
    batch: FrameBatch, role_odds: Floats, orders: Sequence[Sequence[int]], order_odds: Floats
) -> OrderSums:
    """Sum, over `orders` and over the times of their roles, the product of all odds.

    Args:
        batch: The utterances.
        role_odds: (R, T) odds that each role's chain ends at each frame.
        orders: S sequences of role indices. One may be empty.
        order_odds: (S, B) prior odds of each order in each utterance.
    """
    order_totals = order_odds.astype(np.float64)
    gradients = np.zeros_like(role_odds)
    for index, order in enumerate(orders):
        prefixes = [batch.expand_to_frames(order_odds[index])]
        for role in order[:-1]:
            prefixes.append(_sum_distant_frames(batch, prefixes[-1] * role_odds[role], direction=1))
        suffix: Floats = np.ones(role_odds.shape[1])
        for position, role in reversed(list(enumerate(order))):
            gradients[role] += prefixes[position] * suffix
            if position:
                suffix = _sum_distant_frames(batch, suffix * role_odds[role], direction=-1)
        if order:
            order_totals[index] = batch.sum_frames(prefixes[-1] * role_odds[order[-1]])
    totals = order_totals.sum(axis=0) + _MIN_TOTAL
    return OrderSums(totals, order_totals / totals, gradients / batch.expand_to_frames(totals))


def _sum_distant_frames(batch: FrameBatch, values: Floats, direction: int) -> Floats:
    """Return at each frame the sum of its utterance's `values` well before it (1) or well after it (-1)."""
    sums = np.zeros_like(values)
    for start, length in zip(batch.offsets.tolist(), batch.lengths.tolist(), strict=True):
        span = slice(start, start + length)
        cumulative = values[span][::direction].cumsum()
        sums[span][::direction][MIN_SEPARATION_FRAMES:] = cumulative[:-MIN_SEPARATION_FRAMES]
    return sums
