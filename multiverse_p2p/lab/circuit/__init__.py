"""The circuit's reference racer, training and evaluation."""
