"""The other ways to do the job. Each is a program: `python -m benchmarks.peers.NAME INPUT OUTPUT [MODEL]`."""
