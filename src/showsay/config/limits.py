"""Size limits. Larger input is rejected at once; docs/lessons.md lists them."""

MAX_UTTERANCE_S = 60
MAX_TRANSCRIBED_S = 1800
MAX_TOKENS = 200  # in one sentence
MAX_EPISODE_S = 300
MAX_SESSION_S = 3600
MAX_NAME_LENGTH = 200  # characters
MAX_PIXELS = 8192 * 6144
MAX_DEPTH_PIXELS = 4096 * 3072  # of a frame that has depth
MAX_FRAMES = 60 * MAX_SESSION_S  # in a directory
MAX_FILE_BYTES = 16 * 2**30
MAX_TABLE_BYTES = 128 * 2**20  # of a table or text file, and of a workbook once unpacked
MAX_TABLE_ROWS = 2_000_000
MAX_EPISODES = 50_000  # in one lesson
MAX_OBJECTS = 100  # in one tracks file
MAX_MESSAGE_BYTES = 256 * 2**20
