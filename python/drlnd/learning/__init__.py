"""The parts that algorithms share: small, and tested against hand-worked numbers."""
