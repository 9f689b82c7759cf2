"""One typed client for each worker. Domain types go in and come out."""
