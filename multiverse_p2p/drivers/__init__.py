"""What drives a car when no person does: bots, and the PettingZoo environment."""
