"""Array types, and the serialization of models and features."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Pixels = NDArray[np.uint8]

_METADATA_KEY = "facts.json"


def pack_arrays(arrays: Mapping[str, NDArray[Any]], metadata: Mapping[str, Any]) -> bytes:
    """Serialize named `arrays` and JSON `metadata` as safetensors. Equal input gives equal bytes."""
    from safetensors.numpy import save

    metadata_bytes = np.frombuffer(json.dumps(metadata).encode(), np.uint8)
    return save(
        {name: np.asarray(array, order="C") for name, array in arrays.items()}
        | {_METADATA_KEY: metadata_bytes}
    )


def unpack_arrays(data: bytes) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Return the arrays and the metadata that `pack_arrays` serialized as `data`."""
    from safetensors.numpy import load

    arrays = load(data)
    metadata = json.loads(arrays.pop(_METADATA_KEY).tobytes())
    return arrays, metadata
