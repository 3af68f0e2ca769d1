"""From a request to a staged and inspected plugin: the pipeline, policy, and the graph of dependencies."""
