"""`showsay demo`: trains a learner in the simulator, tests it on new commands, and writes a report."""
