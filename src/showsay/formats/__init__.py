"""Readers and writers of the file formats that users supply."""
