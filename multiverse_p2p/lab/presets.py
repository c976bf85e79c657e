"""Every world's training presets, under the names that `train --preset` takes."""

from .circuit.training import presets as circuit
from .tour.training import recipe as tour

PRESETS: dict[str, circuit.Recipe | circuit.FramesRecipe | tour.TourRecipe] = {**circuit.PRESETS, **tour.PRESETS}
