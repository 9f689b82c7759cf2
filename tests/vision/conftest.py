import numpy as np
import pytest
from PIL import Image

from showsay_vision.appearance.embeddings import AppearanceEncoder
from testing import corpora
from testing.real_stills import read_real_stills


@pytest.fixture(scope="session")
def encoder():
    return AppearanceEncoder()


@pytest.fixture(scope="session")
def stills(data):
    """Real RGB-D stills by "source/name"."""
    return {f"{still.source}/{still.name}": still for still in read_real_stills()}


@pytest.fixture(scope="session")
def load_views(data):
    """A function from an ETH-80 object and a count to that many (image, mask) views from random angles."""
    rows = corpora.list_eth80_rows()

    def load(name, count):
        selected = np.random.default_rng(0).permutation([row for row in rows if row["object"] == name])[
            :count
        ]
        return [
            (np.array(Image.open(row["image"])), np.array(Image.open(row["mask"])) > 0) for row in selected
        ]

    return load
