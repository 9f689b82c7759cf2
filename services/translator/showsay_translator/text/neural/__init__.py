"""The `lstm` and `attention` engines. Only this package imports torch."""
