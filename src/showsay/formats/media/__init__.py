"""Audio, video and image files to arrays, and back."""
