"""Thu et al., Robot Language Acquisition Based on Sequence-to-Sequence Learning."""
