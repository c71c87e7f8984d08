"""One small syntax tree for all languages, so that a rule about code is written once."""
