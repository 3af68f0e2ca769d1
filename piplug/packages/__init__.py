"""The Node packages that a plugin needs: chosen once, pinned, and fetched without running any of them."""
