"""The experiments of Gao et al. (2020): word discovery against random segmentation."""
