"""HTTP, and the rules on which addresses may be contacted."""
