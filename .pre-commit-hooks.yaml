- id: piplug-audit
  name: piplug audit
  description: Check this repository's marketplace or plugin, with no request
  language: python
  entry: piplug audit
  args: [--offline]
  pass_filenames: false
  always_run: true
