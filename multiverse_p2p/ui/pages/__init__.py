"""The menus: each page lists its items afresh for every frame, from facts that it does not own."""
