"""The lock around lazy imports of heavy libraries."""

import threading

IMPORT_LOCK = threading.RLock()
"""Hold this during such an import. Two threads that import SciPy's modules at once can deadlock and fail."""
