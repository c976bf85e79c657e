"""The default world: any track, up to four cars, rain and night."""
