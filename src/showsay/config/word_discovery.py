"""The options and limits of word discovery and of agent training. docs/words.md explains them."""

SEGMENTATION_METHODS = "dense", "paper", "random"  # the default first
AGENTS = "words", "dqn"  # the default first
LISTENER_MODEL = "openai/whisper-tiny"
DIRECTIONS = "+z", "-z", "-x", "+x", "+y", "-y"  # what the commands mean, in their order
DEFAULT_EPISODE_COUNT = 10
DEFAULT_STEP_LIMIT = 10_000

MAX_SEGMENTED_S = 7200  # in all the recordings of one call
MAX_RECORDINGS = 20_000
MAX_SEGMENTS = 100_000
MAX_WORD_TYPES = 500
MAX_COMMANDS = 32
MAX_COMMAND_CHARACTERS = 40
MAX_BABBLED_EPISODES = 10_000  # in one call
MAX_STEP_LIMIT = 100_000
