"""The long-running methods. Every other method is interactive, with a short deadline and retries."""


def _build_method_set(**methods: str) -> frozenset[tuple[str, str]]:
    return frozenset(
        (f"showsay.v1.{service}Service", name) for service, names in methods.items() for name in names.split()
    )


TRAINING_METHODS = _build_method_set(
    Ptmove="Teach Forget SegmentSpeech Babble",
    Review="CorrectCommand Amend Assess",
    Segmenter="DiscoverWords",
    Typewriter="TrainUnits",
    Vision="TrainAppearance ClusterObjects",
    Motion="TrainMotions ClusterMotions",
    Translator="TrainSpeech TrainText",
)
STREAMING_METHODS = _build_method_set(
    Ptmove="UploadFiles Reply Prepare Transcribe TranscribeLive",
    Live="Show Watch",
    Upkeep="ExportLearner ImportLearner CheckStore",
    Speech="EncodeStream",
    Agent="RunRollouts",
    Typewriter="TranscribeStream",
    Vision="FindActivity",
)
