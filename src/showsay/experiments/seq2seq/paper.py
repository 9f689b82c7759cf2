"""The paper's figures."""

CONDITIONS = "clean", "speech errors", "object errors"
DIRECTIONS = "speech", "meaning"  # translated into
ENGINE_NAMES = {"phrase": "PBSMT", "hiero": "HPBSMT", "lstm": "Encoder-Decoder", "attention": "Attention"}

# Each row has the three conditions into speech, then the three into meaning.
BLEU = {
    "phrase": (79.68, 71.36, 77.61, 46.69, 46.91, 44.88),
    "hiero": (79.68, 70.71, 77.83, 46.69, 43.50, 45.10),
    "lstm": (100.0, 81.93, 99.22, 100.0, 99.28, 100.0),
    "attention": (92.53, 77.41, 88.14, 100.0, 95.98, 100.0),
}
RIBES = {
    "phrase": (0.9636, 0.9526, 0.9621, 0.9169, 0.9182, 0.9130),
    "hiero": (0.9636, 0.9477, 0.9618, 0.9169, 0.9176, 0.9137),
    "lstm": (1.0, 0.9710, 0.9986, 1.0, 0.9995, 1.0),
    "attention": (0.9843, 0.9577, 0.9778, 1.0, 0.9938, 1.0),
}
OBJECTS, MOTIONS, SYLLABLES, SENTENCES = 0.987, 0.968, 0.886, 0.154
