"""Host-side operations on a deployment: container scaling, load metrics and diagnostics."""
