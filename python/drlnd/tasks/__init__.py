"""What we know about each task, and how its environment is opened."""
