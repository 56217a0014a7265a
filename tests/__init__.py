"""A regular package, so that a library that installs a `tests` of its own cannot shadow it."""
