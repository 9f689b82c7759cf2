"""showsay beside its fastest peers: in one run, on the same inputs and cores, with accuracy beside time.

python -m benchmarks.peers [speech objects motion neural dqn]

The scripts in adapters/ run in each peer's own environment, which the first run installs under .tools/.
"""
