"""The gRPC plumbing that every service and client shares."""

WORKERS = ("vision", "motion", "speech", "segmenter", "translator", "agent")
SERVICES = (*WORKERS, "ptmove")
