"""What any world's training shares."""
