"""The domain types that services and clients share."""
