"""Running untrusted commands, at one of three levels."""
