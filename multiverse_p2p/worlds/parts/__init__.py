"""What several worlds are built from. It is frozen with each of them."""
