"""What a match shows, announces and reports. The window and the terminal put it into words."""
