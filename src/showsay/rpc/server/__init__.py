"""Serving gRPC services: in process, as subprocesses or in containers."""
