"""The discriminative second pass: keyword detectors, trained to tell the concepts of each role apart."""
