"""`/plugin` and its picker."""
