"""What stands in the world, as flat faces in whole millimetres. Nothing here has a colour."""
