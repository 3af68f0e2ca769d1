"""The plain data that passes between the layers and lands in `index.json`.

These are `TypedDict`s, so they are their own JSON and cost nothing at start-up.
"""
