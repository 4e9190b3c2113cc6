"""Lower bounds on epsilon from what an agent releases in many runs, whatever its noise."""
