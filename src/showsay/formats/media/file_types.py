"""File types by suffix."""

from pathlib import Path

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
DEPTH_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".pfm"}
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm"})
OTHER_WORKBOOK_SUFFIXES = frozenset({".xls", ".xlsb", ".ods", ".numbers"})  # refused by name
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"}) | WORKBOOK_SUFFIXES | OTHER_WORKBOOK_SUFFIXES
BAG_SUFFIXES = ".bag", ".bag.active", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd"


def list_bag_files(path: Path) -> list[Path]:
    """Return `path` itself if it is a bag, or else the bag files in that directory, in any order."""
    paths = path.iterdir() if path.is_dir() else [path]
    return [
        candidate
        for candidate in paths
        if candidate.name.lower().endswith(BAG_SUFFIXES) and candidate.name[0] != "."
    ]
