"""Code for the robot's PC: devices, recording, the live command loop and arm control."""
