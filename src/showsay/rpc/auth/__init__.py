"""TLS keys, access tokens, pairing files and the model allowlist."""
