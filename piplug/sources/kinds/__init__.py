"""Each kind of source's answers to `SourceKind`. The larger kinds keep their fetching code beside this package."""
