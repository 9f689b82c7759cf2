"""The gRPC servicers, and the conversion of their messages to and from domain types."""
