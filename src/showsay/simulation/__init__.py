"""The simulator: the first paper's objects, motions and sentences, written as ordinary lessons."""
