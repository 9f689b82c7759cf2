"""Object tracks to candidates and their features."""
