"""Small-vocabulary command recognizers: the listeners of the babbling task."""
