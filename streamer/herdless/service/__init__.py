"""The worker: Faust agents, publishing and refits."""
