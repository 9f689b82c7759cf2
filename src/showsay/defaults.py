"""The default settings of a learner and of a server."""

LEARNER = "default"
SPEECH_ENCODER = "openai/whisper-tiny"
WHISPER = "openai/whisper-small"  # for transcription
IMAGE_ENCODER = "facebook/dinov2-small"
SEGMENTATION_MODEL = "facebook/sam2.1-hiera-tiny"
ENGINE = "grounded"
TEXT_ENGINES = {  # and the module that trains and loads each
    "phrase": "showsay_translator.text.statistical.training",
    "hiero": "showsay_translator.text.statistical.training",
    "lstm": "showsay_translator.text.neural.training",
    "attention": "showsay_translator.text.neural.training",
}
PORT = 50051
FPS = 30.0  # of a directory of frames
