import pytest

from showsay.formats.media.images import read_color, read_mask
from showsay_vision.appearance import clustering
from testing import corpora

NAMES = {"apple2", "cow2", "cup4", "dog4", "pear8"}


@pytest.fixture(scope="module")
def labeled_views(data, encoder):
    """The names and the embeddings of eight views of each object."""
    rows, _ = corpora.split_per_class(
        [row for row in corpora.list_eth80_rows() if row["object"] in NAMES], "object", 8, 0
    )
    views = [(read_color(row["image"]), read_mask(row["mask"])) for row in rows]
    return [row["object"] for row in rows], encoder.encode_views(views)


@pytest.mark.parametrize("batch_size", [1000, 15])
def test_real_objects_form_few_clusters_and_none_is_mixed(labeled_views, monkeypatch, batch_size):
    names, embeddings = labeled_views
    monkeypatch.setattr(clustering, "MAX_BATCH_SIZE", batch_size)
    clusters = clustering.cluster_tracks(embeddings[:, None]).tolist()
    assert len(set(zip(clusters, names, strict=True))) == len(set(clusters)) <= 9
