"""4-bit weights, for the matrices that bear them."""
