"""The store: safe trees, their snapshots, and the index that names them."""
