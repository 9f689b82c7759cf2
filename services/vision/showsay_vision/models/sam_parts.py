"""The interface between Segment Anything's torch modules and the code that runs their conversions."""

from typing import Literal

type SamPart = Literal["image-encoder", "prompt-decoder", "memory-encoder", "memory-decoder"]

MEMORY_FRAME_COUNT = 3  # the memory decoder's input has this many, so changing it needs a new conversion
