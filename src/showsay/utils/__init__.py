"""File and import helpers with no knowledge of the domain."""
