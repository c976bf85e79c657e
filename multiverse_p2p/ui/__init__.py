"""All that needs pygame: the window, devices, sound and menus."""
