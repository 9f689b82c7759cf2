"""Synchronization of color and depth frames by timestamp."""

from collections import deque
from collections.abc import Iterator

_MAX_SKEW_S = 0.02  # slightly more than half a frame period at 30 Hz
_QUEUE_SIZE = 30


class FrameSynchronizer[Image]:
    """Pairs the (time_s, image) items that are appended to `color_frames` and `depth_frames`."""

    def __init__(self) -> None:
        self.color_frames: deque[tuple[float, Image]] = deque(maxlen=_QUEUE_SIZE)
        self.depth_frames: deque[tuple[float, Image]] = deque(maxlen=_QUEUE_SIZE)

    def pop_pairs(self) -> Iterator[tuple[float, Image, Image]]:
        """Yield (time_s, color, depth) for each queued pair, and drop frames that have no match."""
        while self.color_frames and self.depth_frames:
            skew_s = self.depth_frames[0][0] - self.color_frames[0][0]
            if abs(skew_s) <= _MAX_SKEW_S:
                yield *self.color_frames.popleft(), self.depth_frames.popleft()[1]
            elif skew_s > 0:
                self.color_frames.popleft()
            else:
                self.depth_frames.popleft()
