"""The console's pages. Each module's `build_page` runs once for each page load."""
