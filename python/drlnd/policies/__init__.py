"""A network as a graph: fast acting, checkpoints, export, and other people's files."""
