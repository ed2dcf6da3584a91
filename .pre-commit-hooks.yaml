- id: budgetproof-check
  name: budgetproof check
  description: Decide the guarantees for each design file that changed.
  entry: budgetproof check
  language: python
  files: (^|/)designs/.*\.toml$|(^|[/.])design\.toml$
  # One run for all files: it uses every core already.
  require_serial: true
