"""Many runs of one preset, with some settings varied, on this machine or a cluster."""
