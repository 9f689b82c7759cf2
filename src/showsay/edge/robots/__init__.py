"""Arms, and the planning and validation of their moves. Positions default to the table frame."""
